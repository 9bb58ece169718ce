"""Read a language model's predictions at chosen places, and reduce them on the device."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from headwise.models.batches import run_batches
from headwise.models.networks import Network
from headwise.models.spec import Ids, Numbers
from headwise.problems import RunError
from headwise.progress import Progress


class Places(NamedTuple):
    ids: Ids
    positions: Sequence[int]
    tokens: Sequence[int] = (0,)
    """The token whose probability is wanted at each position, if one is."""


Readout = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Takes logits (row × token), which it may overwrite, and each place's row and token. It returns
place × number."""


def read_places(
    network: Network, wanted: Sequence[Places], read: Readout, task: str | Progress
) -> list[Numbers]:
    """Return position × number for each of `wanted`. Each distinct input runs once.

    `task` names the progress bar, or is that of a longer task, which counts places.
    """
    by_input: dict[Ids, list[int]] = defaultdict(list)
    for number, places in enumerate(wanted):
        if places.positions:
            by_input[places.ids].append(number)
    setup = network.setup
    network.model.eval()
    if isinstance(task, str):
        task = Progress(f"{setup.label} {task}", sum(len(p.positions) for p in wanted), "tokens")

    def forward(batch: list[Ids]) -> list[Tensor]:
        asked = [(row, wanted[number]) for row, ids in enumerate(batch) for number in by_input[ids]]
        picks = np.array(
            [(row, *pair) for row, own in asked for pair in zip(*own[1:], strict=True)]
        )
        rows, logits = network.token_logits(batch, picks[:, :2])
        return [read(logits, *setup.to_device(np.stack([rows, picks[:, 2]])))]

    found: list[Numbers] = [np.empty((0, 1))] * len(wanted)
    for batch, (values,) in run_batches(network.batches(list(by_input)), forward, setup):
        if not np.isfinite(values).all():
            raise RunError(f"{setup.label} returns scores that are not numbers.")
        start = 0
        for number in (number for ids in batch for number in by_input[ids]):
            end = start + len(wanted[number].positions)
            found[number], start = values[start:end].astype(float), end
        task.advance(start)
    return found


def token_bits(group: Sequence[int] = (), device: torch.device | None = None) -> Readout:
    """Read each place's token's surprisal and, with `group`, that of any of those tokens."""
    members = torch.tensor(group, dtype=torch.int64, device=device)

    def read(logits: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        # In place and in base 2, which is twice as fast as exp on an AMD CPU.
        logits.sub_(logits.amax(dim=1, keepdim=True)).mul_(1 / math.log(2))
        chosen = [logits[rows, tokens]]
        masses = logits.exp2_()
        total = masses.sum(dim=1).log2()[rows]
        if len(members):
            marked = torch.zeros_like(masses[0]).index_fill_(0, members, 1)
            chosen.append(masses.mul_(marked).sum(dim=1).log2()[rows])
        return total[:, None] - torch.stack(chosen, dim=1)

    return read


def entropy_bits(logits: Tensor, rows: Tensor, _tokens: Tensor) -> Tensor:
    shares = logits.softmax(dim=1)
    return -torch.xlogy(shares, shares).sum(dim=1, keepdim=True)[rows] / math.log(2)


def likely_tokens(count: int) -> Readout:
    """Read the ids of the most likely tokens, and then their bits."""

    def read(logits: Tensor, rows: Tensor, _tokens: Tensor) -> Tensor:
        log_p, ids = logits.log_softmax(dim=1).topk(min(count, logits.shape[1]))
        # A float32 holds every id below sixteen million exactly.
        return torch.cat([ids.float(), -log_p / math.log(2)], dim=1)[rows]

    return read
