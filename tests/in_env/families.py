"""A tiny random model of any family, run by headwise and by its own forward pass."""

import random

import numpy as np
import torch
import transformers as tf
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from headwise.models.attention import attention_answers
from headwise.models.loading import Setup
from headwise.models.opening import open_network
from headwise.models.predictions import token_answers
from headwise.models.requests import AttentionWeight, TokenEntropy, Vocabulary
from headwise.models.spec import ModelSpec

SMALL = {
    **{"hidden_size": 32, "embedding_size": 32, "word_embed_proj_dim": 32, "vocab_size": 100},
    **{"intermediate_size": 32, "ffn_dim": 32, "moe_intermediate_size": 16, "num_experts": 4},
    **{"num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8},
    **{"pad_token_id": 1, "bos_token_id": 2, "eos_token_id": 3, "max_position_embeddings": 32},
    **{"sliding_window": 5, "local_attention": 4, "attn_logit_softcapping": 1.0, "rotary_dim": 4},
    **{"num_experts_per_tok": 2, "initializer_range": 0.2},
}


@torch.no_grad()
def compare(family, folder):
    """Return the layout, the largest gap, the tokens embedded, and the fewest possible."""
    causal, usual = family not in MODEL_FOR_MASKED_LM_MAPPING_NAMES, tf.AutoConfig.for_model(family)
    keys = {key: value for key, value in SMALL.items() if hasattr(usual, key)}
    if kinds := getattr(usual, "layer_types", None):
        keys["layer_types"] = [kinds[0], kinds[-1]]
    loader = tf.AutoModelForCausalLM if causal else tf.AutoModelForMaskedLM
    torch.manual_seed(0)
    config = tf.AutoConfig.for_model(family, **keys)
    stock = loader.from_config(config, attn_implementation="eager").eval()
    stock.save_pretrained(folder)
    setup = Setup(ModelSpec("m", "", False, causal, 2, 4, 1), folder, torch.device("cpu"))
    draw = random.Random(0)
    inputs = sorted({(5, *draw.choices([5, 6, 7], k=draw.randint(12, 20))) for _ in range(12)})

    network, counts = open_network(setup, "language_model"), []
    embedding = network.model.get_input_embeddings()
    embedding.register_forward_pre_hook(lambda _, given: counts.append(given[0].numel()))
    found = token_answers(
        network, [TokenEntropy(ids, len(ids) - 2) for ids in inputs], Vocabulary()
    )
    outputs = {ids: stock(torch.tensor([ids]), output_attentions=True) for ids in inputs}
    gaps = [
        own.item() - torch.distributions.Categorical(logits=out.logits[0, -2]).entropy() / np.log(2)
        for own, out in zip(found, outputs.values(), strict=True)
    ]
    if network.layout == "packed":
        asked = [AttentionWeight(ids, (len(ids) - 1,), (len(ids) - 3,)) for ids in inputs]
        for requests, answers in attention_answers(open_network(setup, "base"), asked):
            for request, own in zip(requests, answers, strict=True):
                plain = torch.cat(outputs[request.ids].attentions)[:, :, -1, -3].flatten()
                gaps.append(np.abs(own - plain.numpy()).max())
    prefixes = {ids[: end + 1] for ids in inputs for end in range(len(ids))}
    fewest = len(prefixes) if causal and network.layout == "packed" else sum(map(len, inputs))
    return network.layout, float(np.abs(gaps).max()), sum(counts), fewest
