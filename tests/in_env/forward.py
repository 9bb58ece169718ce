"""Call the model stage as the workflow's scripts do."""

from functools import cache

import pyarrow as pa
import torch

from headwise.measures.dumps import attention_dump, surprisal_dump
from headwise.models import batches, loading
from headwise.models.attention import region_attention
from headwise.models.matmul import MATMULS
from headwise.models.surprisal import token_surprisal
from headwise.tokens.hub import fetch_weights


def make_setup(model):
    folder = str(fetch_weights(model["source"], model["revision"]))
    return loading.Setup({"precision": "float32", **model}, folder, torch.device("cpu"))


@cache
def _network(model, purpose):
    return loading.load_model(make_setup(dict(model)), purpose)


def dump(model, requests, scoring=None, budget=None, training_mode=False, fits_in_memory=None):
    """Return the dump as Arrow bytes. `scoring` is the mask token and the word-initial tokens."""
    setup = make_setup(model)
    network = _network(tuple(model.items()), "language_model" if scoring else "base")
    network.train(training_mode)

    def limit_memory(_module, _arguments, keywords):
        if fits_in_memory and keywords["input_ids"].numel() > fits_in_memory:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    usual = batches.TOKENS_PER_BATCH["cpu"]
    batches.TOKENS_PER_BATCH["cpu"] = budget or usual
    try:
        with network.register_forward_pre_hook(limit_memory, with_kwargs=True):
            if scoring:
                table = surprisal_dump(
                    requests, token_surprisal(network, setup, requests, *scoring)
                )
            else:
                table = pa.concat_tables(
                    attention_dump(region_attention(network, setup, requests), model)
                )
    finally:
        batches.TOKENS_PER_BATCH["cpu"] = usual
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def onednn_error():
    """How far oneDNN's product and gradients are from torch's own, for both weight layouts."""
    torch.manual_seed(0)
    errors = []
    for transposed in (False, True):
        rows, bias = (torch.randn(*shape, requires_grad=True) for shape in ((7, 5), (3,)))
        weight = torch.randn(*((5, 3) if transposed else (3, 5)), requires_grad=True)
        found = []
        for matmul in MATMULS.values():
            product = matmul(rows, weight.T if transposed else weight, bias)
            found.append([product, *torch.autograd.grad(product.sin().sum(), [rows, weight, bias])])
        errors += [(a - b).abs().max().item() for a, b in zip(*found, strict=True)]
    return max(errors)


def device(wanted):
    return loading.choose_device(wanted).type


def has_cuda():
    return torch.cuda.is_available()
