"""A batch as one run of tokens, without padding. Only attention needs to know whose they are."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from torch import Tensor

from headwise.models.batches import Indices, real_tokens
from headwise.models.loading import Setup
from headwise.models.spec import Ids


class Packing:
    """A node is a token that must be computed: a prefix that inputs share is there only once."""

    def __init__(self, batch: Sequence[Ids], setup: Setup, share_prefixes: bool) -> None:
        real = real_tokens(batch)
        self.slots: Indices = np.zeros(real.shape, dtype=np.int64)
        """The node at each input × position. Past an input's end it is 0, and means nothing."""
        tokens = np.fromiter(chain.from_iterable(batch), np.int64)
        self.slots[real] = nodes = _shared(batch) if share_prefixes else np.arange(len(tokens))
        firsts = np.unique(nodes, return_index=True)[1]
        found = np.stack([tokens, *np.nonzero(real)])[:, firsts]
        self.node_tokens = found[0]
        self.tokens, self._inputs, self.positions = setup.to_device(found)
        self._spread = setup.to_device(self.slots.ravel())
        self.real = setup.to_device(real)

    def __len__(self) -> int:
        return len(self.tokens)

    def nodes_at(self, places: Indices) -> tuple[Indices, Indices]:
        """Return the distinct nodes of (input, position) pairs, and each pair's row among them."""
        return np.unique(self.slots[places[:, 0], places[:, 1]], return_inverse=True)

    def spread(self, states: Tensor) -> Tensor:
        """Turn 1 × node × … into input × position × …."""
        spread = self._spread.to(states.device)  # a large model's layers lie on several
        return states[0].index_select(0, spread).view(*self.slots.shape, *states.shape[2:])

    def collect(self, states: Tensor) -> Tensor:
        """Turn input × position × … into 1 × node × …."""
        return states[self._inputs.to(states.device), self.positions.to(states.device)][None]


def _shared(batch: Sequence[Ids]) -> Indices:
    """Return the node of each token in turn."""
    known: dict[tuple[int, int], int] = {}
    nodes = []
    for ids in batch:
        node = -1
        for token in ids:
            nodes.append(node := known.setdefault((node, token), len(known)))
    return np.array(nodes)
