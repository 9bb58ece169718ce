"""Attention between regions, at every layer and head."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from headwise.files import Json
from headwise.models.batches import Ids, padded, real_tokens, run_batches
from headwise.models.loading import Setup
from headwise.models.networks import Network
from headwise.problems import RunError


def region_attention(
    network: Network, requests: Sequence[Json]
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Yield the requests' keys and their attention (request × flattened heads), batch by batch.

    A request has `key`, `ids`, and the positions of its `source` and `target` tokens. Attention is
    averaged over the source and summed over the target.
    """
    by_input: dict[Ids, list[Json]] = defaultdict(list)
    for request in requests:
        by_input[tuple(request["ids"])].append(request)
    setup = network.setup
    network.model.eval()

    def forward(batch: list[Ids]) -> tuple[torch.Tensor, torch.Tensor]:
        regions = _Regions(batch, [by_input[ids] for ids in batch], setup)
        real = setup.to_device(real_tokens(batch))
        values, signs = [], []
        for layer in _every_layer(network, batch):
            values.append(regions.reduce(layer))
            signs.append(_signs_of_faults(layer, real))
        return torch.cat(values, dim=1), torch.stack(signs).amax(dim=0)

    batches = network.batches(list(by_input))
    for batch, (values, signs) in run_batches(batches, forward, setup, "attention"):
        _verify(signs, max(map(len, batch)), setup)
        yield [request["key"] for ids in batch for request in by_input[ids]], values


def _every_layer(network: Network, batch: list[Ids]) -> Iterator[torch.Tensor]:
    described, width = network.setup.model, max(map(len, batch))
    expected = (len(batch), described["heads"], width, width)
    shapes = []
    for layer in network.attention(batch):
        shapes.append(getattr(layer, "shape", None))
        if shapes[-1] == expected:
            yield layer.float()
    if shapes != [expected] * described["layers"]:
        raise RunError(
            f"{network.setup.label} does not return a token-by-token attention matrix from every "
            "layer and head, so its attention cannot be measured. Use another model."
        )


class _Regions:
    """The regions of a batch's requests, on the device."""

    def __init__(self, batch: list[Ids], asked: list[list[Json]], setup: Setup) -> None:
        requests = [request for own in asked for request in own]
        sources = [request["source"] for request in requests]
        targets = np.zeros((len(requests), max(map(len, batch))), dtype=np.float32)
        for number, request in enumerate(requests):
            targets[number, request["target"]] = 1
        counted = real_tokens(sources)
        shares = (counted / counted.sum(axis=1, keepdims=True)).astype(np.float32)
        inputs = np.repeat(np.arange(len(batch)), [len(own) for own in asked])
        self._inputs, self._sources, self._shares, self._targets = map(
            setup.to_device, (inputs[:, None], padded(sources, 0), shares, targets)
        )

    def reduce(self, layer: torch.Tensor) -> torch.Tensor:
        """Return request × head. No step is a matrix product, which autocast would round."""
        rows = layer[self._inputs, :, self._sources]  # request, source token, head, key
        to_target = (rows * self._targets[:, None, None]).sum(dim=-1)
        return (to_target * self._shares[..., None]).sum(dim=1)


def _signs_of_faults(layer: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    """Return how far a token's attention is from summing to 1, and the most to a later token."""
    sums = (layer * real[:, None, None, :]).sum(dim=-1)
    deviation = torch.where(real[:, None, :], (sums - 1).abs(), 0).amax()
    return torch.stack([deviation, layer.amax(dim=(0, 1)).triu(1).amax()])


def _verify(signs: np.ndarray, width: int, setup: Setup) -> None:
    """Catch dropout left on, a lost mask, and a model that is not of the kind it claims."""
    deviation, future = signs
    if not deviation <= (0.05 if setup.reduced_precision else 1e-3):
        raise RunError(
            f"{setup.label}'s attention does not sum to 1 (off by {deviation:.3g}), "
            "so it cannot be read as shares. Use another model."
        )
    if width > 1 and (future == 0) != setup.model["causal"]:
        fault = "attends to later tokens" if future else "never attends to a later token"
        kind = "a causal model" if setup.model["causal"] else "an encoder"
        raise RunError(f"{setup.label}'s config describes {kind}, but it {fault}. Mend the config.")
