"""Attention between regions, at every layer and head."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from headwise.files import Json
from headwise.models.batches import Ids, in_batches, real_tokens
from headwise.models.lean import LeanNetwork
from headwise.models.loading import Setup
from headwise.problems import RunError


def region_attention(
    network: Any, setup: Setup, requests: Sequence[Json]
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Yield the requests' keys and their attention (request × flattened heads), batch by batch.

    A request has `key`, `ids`, and the positions of its `source` and `target` tokens. Attention is
    averaged over the source and summed over the target.
    """
    by_input: dict[Ids, list[Json]] = defaultdict(list)
    for request in requests:
        by_input[tuple(request["ids"])].append(request)
    lean = LeanNetwork(network.eval(), setup)

    def forward(batch: list[Ids]) -> tuple[list[str], np.ndarray]:
        attention = _attention(lean, batch, setup)  # batch, layer × head, query, key
        reduced = [_reduce(attention[i], by_input[ids], setup) for i, ids in enumerate(batch)]
        _verify(attention, batch, setup)
        keys = [request["key"] for ids in batch for request in by_input[ids]]
        return keys, torch.cat(reduced).cpu().numpy()

    return in_batches(list(by_input), forward, setup, "attention")


def _attention(lean: LeanNetwork, batch: list[Ids], setup: Setup) -> torch.Tensor:
    layers = getattr(lean(batch, read=[], output_attentions=True), "attentions", None) or ()
    width = max(map(len, batch))
    expected = (len(batch), setup.model["heads"], width, width)
    if len(layers) != setup.model["layers"] or any(
        layer is None or layer.shape != expected for layer in layers
    ):
        raise RunError(
            f"{setup.label} does not return a token-by-token attention matrix from every layer "
            "and head, so its attention cannot be measured. Use another model."
        )
    return torch.cat(tuple(layers), dim=1).float()


def _reduce(attention: torch.Tensor, requests: list[Json], setup: Setup) -> torch.Tensor:
    weights = torch.zeros(2, len(requests), attention.shape[-1])
    for number, request in enumerate(requests):
        weights[0, number, request["source"]] = 1 / len(request["source"])
        weights[1, number, request["target"]] = 1
    sources, targets = setup.to_device(weights)
    with torch.autocast(setup.device.type, enabled=False):
        return ((attention @ targets.T) * sources.T).sum(dim=1).T  # request, layer × head


def _verify(attention: torch.Tensor, batch: list[Ids], setup: Setup) -> None:
    """Catch dropout left on, a lost mask, and a model that is not of the kind it claims."""
    real = setup.to_device(real_tokens(batch))
    sums = (attention * real[:, None, None, :]).sum(dim=-1)
    deviation = torch.where(real[:, None, :], (sums - 1).abs(), 0).max()
    deviation, future = torch.stack([deviation, attention.triu(1).max()]).tolist()
    if not deviation <= (0.05 if setup.reduced_precision else 1e-3):
        raise RunError(
            f"{setup.label}'s attention does not sum to 1 (off by {deviation:.3g}), "
            "so it cannot be read as shares. Use another model."
        )
    if real.shape[1] > 1 and (future == 0) != setup.model["causal"]:
        fault = "attends to later tokens" if future else "never attends to a later token"
        kind = "a causal model" if setup.model["causal"] else "an encoder"
        raise RunError(f"{setup.label}'s config describes {kind}, but it {fault}. Mend the config.")
