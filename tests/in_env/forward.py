"""Call the model stage as the workflow's scripts do."""

from contextlib import nullcontext
from functools import cache
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import torch
import transformers as tf

from headwise.measures.dumps import attention_dump, surprisal_dump
from headwise.models import batches, fastest, loading
from headwise.models.attention import region_attention
from headwise.models.matmul import MATMULS
from headwise.models.surprisal import token_surprisal
from headwise.tokens.hub import fetch_weights


def make_setup(model):
    folder = str(fetch_weights(model["source"], model["revision"]))
    return loading.Setup({"precision": "float32", **model}, folder, torch.device("cpu"))


@cache
def _network(model, purpose, matmul):
    with patch.object(fastest, "choose_matmul", lambda _: matmul) if matmul else nullcontext():
        return fastest.open_network(make_setup(dict(model)), purpose)


def layouts(model):
    """How the model is run for attention, surprisal and training."""
    purposes = ("base", "language_model", "classifier")
    setup, options = make_setup(model), {"pad_token_id": model["pad_id"]}
    return [fastest.open_network(setup, purpose, **options).layout for purpose in purposes]


def dump(
    model,
    requests,
    scoring=None,
    budget=None,
    training_mode=False,
    fits_in_memory=None,
    matmul=None,
):
    """Return the dump as Arrow bytes. `scoring` is the mask token and the word-initial tokens."""
    network = _network(tuple(model.items()), "language_model" if scoring else "base", matmul)
    network.model.train(training_mode)

    def limit_memory(_module, arguments):
        if fits_in_memory and arguments[0].numel() > fits_in_memory:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    with (
        patch.dict(batches.TOKENS_PER_BATCH, {"cpu": budget} if budget else {}),
        network.model.get_input_embeddings().register_forward_pre_hook(limit_memory),
    ):
        if scoring:
            table = surprisal_dump(requests, token_surprisal(network, requests, *scoring))
        else:
            table = pa.concat_tables(attention_dump(region_attention(network, requests), model))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


@cache
def _stock(folder, causal):
    loader = tf.AutoModelForCausalLM if causal else tf.AutoModelForMaskedLM
    return loader.from_pretrained(folder, attn_implementation="eager").eval()


@torch.no_grad()
def distance_from_alone(folder, inputs, budget):
    """The largest gaps, in attention and in log P, from transformers' own pass on each input."""
    causal = not folder.endswith(("bert", "berta"))
    described = {"source": folder, "revision": "", "label": "m", "causal": causal, "pad_id": 1}
    described |= {"layers": 2, "heads": 4, "trust_remote_code": False}
    requests = [
        {"key": n, "ids": ids, "source": [len(ids) - 2, len(ids) - 1], "target": [0]}
        | {"method": "original", "words": [-1, 0] + [-1] * (len(ids) - 2)}
        for n, ids in enumerate(inputs)
    ]
    base, scorer = (_network(tuple(described.items()), p, None) for p in ("base", "language_model"))
    with patch.dict(batches.TOKENS_PER_BATCH, cpu=budget):
        found = {
            k: v for part in region_attention(base, requests) for k, v in zip(*part, strict=True)
        }
        bits = token_surprisal(scorer, requests, 4, [])
    stock, gaps = _stock(folder, causal), []
    for number, ids in enumerate(inputs):
        output = stock(torch.tensor([ids]), output_attentions=True)
        attention = torch.cat(output.attentions)[:, :, -2:, 0].mean(dim=-1).flatten().numpy()
        if causal:
            log_p = output.logits[0].log_softmax(-1)[range(len(ids) - 1), ids[1:]]
        else:
            log_p = (
                stock(torch.tensor([[ids[0], 4, *ids[2:]]]))
                .logits[0, 1:2]
                .log_softmax(-1)[:, ids[1]]
            )
        own = -bits[number][1 : 1 + len(log_p)] * np.log(2)
        gaps.append([np.abs(found[number] - attention).max(), np.abs(own - log_p.numpy()).max()])
    return np.max(gaps, axis=0).tolist()


def onednn_error():
    """How far oneDNN's product and gradients are from torch's own, for both weight layouts."""
    torch.manual_seed(0)
    errors = []
    for transposed in (False, True):
        rows, bias = (torch.randn(*shape, requires_grad=True) for shape in ((7, 5), (3,)))
        weight = torch.randn(*((5, 3) if transposed else (3, 5)), requires_grad=True)
        found = []
        for matmul in (MATMULS["default"], MATMULS["onednn"]):
            product = matmul(rows, weight.T if transposed else weight, bias)
            found.append([product, *torch.autograd.grad(product.sin().sum(), [rows, weight, bias])])
        errors += [(a - b).abs().max().item() for a, b in zip(*found, strict=True)]
    return max(errors)


def emulation_error():
    """The share of products and gradients in which the emulation is not torch's own bfloat16."""
    torch.manual_seed(0)
    factors = [torch.randn(*shape, requires_grad=True) for shape in ((40, 50), (30, 50), (30,))]
    upstream, found = torch.randn(40, 30).bfloat16(), {}
    for name in ("default", "emulated bfloat16"):
        with torch.autocast("cpu", torch.bfloat16):
            product = MATMULS[name](*factors)
        parts = [product.float(), *torch.autograd.grad(product, factors, upstream)]
        found[name] = torch.cat([part.flatten() for part in parts])
    return torch.ne(*found.values()).float().mean().item()


def device(wanted):
    return loading.choose_device(wanted).type


def has_cuda():
    return torch.cuda.is_available()
