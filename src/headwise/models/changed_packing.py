"""Which tokens an intervention reaches, and a packing of those alone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from headwise.models.batches import Indices, real_tokens
from headwise.models.loading import Setup
from headwise.models.packing import Packing
from headwise.models.spec import Ids


class Read(NamedTuple):
    """One input, what is changed in it, and where it is read."""

    ids: Ids
    positions: Ids
    tokens: Ids
    at: Ids
    other: Ids
    """The keys that are blocked, or the source's position for each of `at`."""
    source: Ids


class Reach:
    """The tokens that must be computed again. In a causal model they start at the first change,
    and inputs that are alike so far, in their changes too, share them."""

    def __init__(
        self, reads: Sequence[Read], kind: str, base: Packing, rows: Mapping[Ids, int], causal: bool
    ) -> None:
        self.inputs = [read.ids for read in reads]
        shape = real_tokens(self.inputs).shape
        self.at, self.other = np.zeros(shape, bool), np.zeros(shape, np.int64)
        self.slots = np.full(shape, -1)
        """The new node at each input × position, if there is one."""
        self.base = base.slots[[rows[ids] for ids in self.inputs], : shape[1]]
        self.sources = np.array([rows.get(read.source, 0) for read in reads])
        known: dict[object, int] = {}
        for row, read in enumerate(reads):
            changes = self._mark(row, read, kind, base.slots[self.sources[row]])
            node = -1
            for position in range(min(changes, default=shape[1]) if causal else 0, len(read.ids)):
                own = node, self.base[row, position], changes.get(position)
                whose = () if causal else (read.at, read.other, read.source)
                node = self.slots[row, position] = known.setdefault((own, whose), len(known))
        found = np.nonzero(self.slots >= 0)
        firsts = np.unique(self.slots[found], return_index=True)[1]
        self.rows, self.positions = (own[firsts] for own in found)

    def _mark(self, row: int, read: Read, kind: str, source: Indices) -> dict[int, object]:
        """Return what is done at each position where something is."""
        changes: dict[int, object] = dict.fromkeys(read.at, True)
        if kind == "knockout":
            self.other[row, list(read.other)] = 1
            changes = dict.fromkeys(read.at, read.other)
        elif read.source:
            self.other[row, list(read.at)] = source[list(read.other)]
            # Within a prefix that the two share, the source's part is the row's own.
            changes = {
                at: self.other[row, at]
                for at in read.at
                if self.other[row, at] != self.base[row, at]
            }
        self.at[row, list(changes)] = True
        return changes

    def __len__(self) -> int:
        return len(self.rows)


class ChangedPacking(Packing):
    """Copies of the new nodes, one after another. Slots beyond them name the recorded nodes."""

    def __init__(self, reach: Reach, copies: int, setup: Setup, node_tokens: Indices) -> None:
        count, copy = len(reach), np.arange(copies)[:, None, None]
        slots = np.where(reach.slots >= 0, reach.slots + copy * count, reach.base + copies * count)
        self.slots = slots.reshape(-1, slots.shape[-1])
        inputs = (reach.rows + copy[:, 0] * len(reach.inputs)).ravel()
        starts = reach.base[reach.rows, reach.positions]
        own = np.tile(np.stack([node_tokens[starts], reach.positions, starts]), copies)
        self.tokens, self.positions, self.starts, self._inputs = setup.to_device(
            np.vstack([own, inputs])
        )
        self._spread = setup.to_device(self.slots.ravel())
        self.real = setup.to_device(np.tile(real_tokens(reach.inputs), (copies, 1)))

    def spread(self, states: Tensor) -> Tensor:
        if states.shape[1] > len(self):
            return super().spread(states)
        # A classifier spreads the last states, and reads only new nodes of them.
        spread = self._spread.clamp(max=len(self) - 1).to(states.device)
        return states[0].index_select(0, spread).view(*self.slots.shape, *states.shape[2:])
