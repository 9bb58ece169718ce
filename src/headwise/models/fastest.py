"""Load a model, and choose the fastest way of running it that gives its own numbers."""

from functools import partial
from typing import Any

import numpy as np
import torch
from transformers.pytorch_utils import Conv1D

from headwise.models.dropout import dropout
from headwise.models.families import FAMILIES
from headwise.models.loading import Purpose, Setup, load_model
from headwise.models.matmul import MATMULS, Matmul, choose_matmul, fastest_matmul
from headwise.models.networks import Network, PackedNetwork, TreeNetwork


def open_network(setup: Setup, purpose: Purpose, **options: Any) -> Network:
    model = load_model(setup, purpose, **options)
    network = Network(model, setup)
    kind = None if setup.model["trust_remote_code"] else model.config.model_type
    if kind in FAMILIES:
        faster: Network = PackedNetwork(model, setup)
    elif kind in TreeNetwork.MODEL_TYPES and purpose == "language_model":
        faster = TreeNetwork(model, setup)
    else:
        faster = network
    # A config option or a later transformers may change what an architecture computes.
    if faster is not network and _agree(network, faster, purpose):
        network = faster
    setup.notes["layout"] = network.layout
    if setup.device.type == "cpu":
        _tune_for_cpu(network, purpose)
    return network


def _agree(plain: Network, faster: Network, purpose: Purpose) -> bool:
    """Compare the two on inputs that differ in length and share a prefix."""
    a, b, c, d = [token for token in range(5, 10) if token != plain.setup.model["pad_id"]][:4]
    batch = [(a, b, c), (a, d)]

    def outputs(network: Network) -> torch.Tensor:
        if purpose == "classifier":
            return network.class_logits(batch)
        if purpose == "base":
            return torch.stack([layer[:, :, :2] for layer in network.attention(batch)])
        rows, blocks = network.token_logits(batch, np.array([[0, 0], [0, 2], [1, 1]]))
        return torch.cat(list(blocks), dim=1)[rows].log_softmax(dim=-1)

    with torch.inference_mode():
        expected = outputs(plain)
        try:
            return torch.allclose(outputs(faster), expected, rtol=0, atol=1e-3)
        except (AttributeError, RuntimeError, TypeError):
            return False


def _tune_for_cpu(network: Network, purpose: Purpose) -> None:
    name = network.setup.notes["matmul"] = choose_matmul(network.setup.reduced_precision)
    if isinstance(network, PackedNetwork):
        network.output_matmul = MATMULS[fastest_matmul()]
    for module in network.model.modules():
        if type(module) is Conv1D and name == "onednn" and purpose != "classifier":
            # The same values in the order that oneDNN reads. The fused optimiser needs the old one.
            module.weight.data = module.weight.data.T.contiguous().T
        if type(module) in (torch.nn.Linear, Conv1D) and name != "default":
            module.forward = partial(_linear, MATMULS[name], module)
        if type(module) is torch.nn.Dropout and isinstance(network, PackedNetwork):
            module.forward = partial(_dropout, module)


def _linear(matmul: Matmul, module: Any, states: torch.Tensor) -> torch.Tensor:
    weight = module.weight.T if type(module) is Conv1D else module.weight
    return matmul(states.reshape(-1, states.shape[-1]), weight, module.bias).view(
        *states.shape[:-1], -1
    )


def _dropout(module: Any, states: torch.Tensor) -> torch.Tensor:
    return dropout(states, module.p) if module.training else states
