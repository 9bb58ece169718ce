"""A batch as one run of tokens, without padding. Only attention needs to know whose they are."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from headwise.models.batches import Indices, real_tokens
from headwise.models.loading import Setup
from headwise.models.spec import Ids


class Packing:
    """A node is a token that must be computed: a prefix that inputs share is there only once."""

    def __init__(self, batch: Sequence[Ids], setup: Setup, share_prefixes: bool) -> None:
        width = max(map(len, batch))
        self._slots = np.zeros((len(batch), width), dtype=np.int64)
        """The node at each input × position. Past an input's end it is 0, and means nothing."""
        known: dict[tuple[int, int], int] = {}
        found: list[tuple[int, int, int]] = []
        for number, ids in enumerate(batch):
            node = -1 if share_prefixes else -1 - number
            for position, token in enumerate(ids):
                self._slots[number, position] = node = known.setdefault((node, token), len(found))
                if node == len(found):
                    found.append((token, position, number))
        self.tokens, self.positions, self._inputs = setup.to_device(np.array(found).T)
        self._spread = setup.to_device(self._slots.ravel())
        self.real = setup.to_device(real_tokens(batch))

    def __len__(self) -> int:
        return len(self.tokens)

    def nodes_at(self, places: Indices) -> tuple[Indices, Indices]:
        """Return the distinct nodes of (input, position) pairs, and each pair's row among them."""
        return np.unique(self._slots[places[:, 0], places[:, 1]], return_inverse=True)

    def spread(self, states: Tensor) -> Tensor:
        """Turn 1 × node × … into input × position × …."""
        return states[0].index_select(0, self._spread).view(*self._slots.shape, *states.shape[2:])

    def collect(self, states: Tensor) -> Tensor:
        """Turn input × position × … into 1 × node × …."""
        return states[self._inputs, self.positions][None]
