"""A batch as one run of tokens, without padding. Only attention needs to know whose they are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from headwise.models.batches import Ids, real_tokens
from headwise.models.loading import Setup


class Nodes(NamedTuple):
    """The tokens that must be computed. A node is one of them."""

    tokens: np.ndarray
    positions: np.ndarray
    inputs: np.ndarray
    """The first input that has the node."""
    slots: np.ndarray
    """The node at each input × position. Past an input's end it is node 0, and means nothing."""

    def at(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the distinct nodes of (input, position) pairs, and each pair's row among them."""
        return np.unique(self.slots[places[:, 0], places[:, 1]], return_inverse=True)


def find_nodes(batch: Sequence[Ids], share_prefixes: bool) -> Nodes:
    width = max(map(len, batch))
    slots = np.zeros((len(batch), width), dtype=np.int64)
    known: dict[tuple[int, int], int] = {}
    found: list[tuple[int, int, int]] = []
    for number, ids in enumerate(batch):
        node = -1 if share_prefixes else -1 - number
        for position, token in enumerate(ids):
            slots[number, position] = node = known.setdefault((node, token), len(found))
            if node == len(found):
                found.append((token, position, number))
    tokens, positions, inputs = np.array(found, dtype=np.int64).T
    return Nodes(tokens, positions, inputs, slots)


class Packing:
    """A batch's nodes on the device, and attention among them."""

    def __init__(
        self, batch: Sequence[Ids], setup: Setup, heads: int, causal: bool, share_prefixes: bool
    ) -> None:
        self.nodes = nodes = find_nodes(batch, share_prefixes)
        count, width = nodes.slots.shape
        self._shape = count, heads, width
        self.tokens, self.positions = setup.to_device(np.stack([nodes.tokens, nodes.positions]))
        # One gather goes from node × head to input × head × position, and another comes back.
        head = np.arange(heads)
        self._spread = setup.to_device((nodes.slots[:, None] * heads + head[:, None]).ravel())
        owners = (nodes.inputs[:, None] * heads + head) * width + nodes.positions[:, None]
        self._collect = setup.to_device(owners.ravel())
        # Padding is on the right, so a causal mask hides it too.
        seen = np.tri(width, dtype=bool) if causal else real_tokens(batch)[:, None, None]
        self._mask = setup.to_device(np.where(seen, 0, -np.inf).astype(np.float32))

    def weights(self, queries: torch.Tensor, keys: torch.Tensor, scaling: float) -> torch.Tensor:
        """Return attention as input × head × query × key."""
        scores = self._by_input(queries) @ self._by_input(keys).transpose(2, 3)
        return self._mask.add(scores, alpha=scaling).softmax(dim=-1)

    def mix(self, weights: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        """Return each node's weighted values, with the heads side by side."""
        mixed = weights.to(values.dtype) @ self._by_input(values)
        return mixed.flatten(0, 2).index_select(0, self._collect).view(len(values), -1)

    def _by_input(self, states: torch.Tensor) -> torch.Tensor:
        by_head = states.reshape(len(states) * self._shape[1], -1)
        return by_head.index_select(0, self._spread).view(*self._shape, -1)
