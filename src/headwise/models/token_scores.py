"""From logits to the log-probabilities that are wanted, one block of the vocabulary at a time."""

import math

import numpy as np
import torch

from headwise.models.loading import Setup
from headwise.models.networks import TokenLogits
from headwise.problems import RunError


def log_probabilities(
    logits: TokenLogits, targets: np.ndarray, setup: Setup, group: torch.Tensor | None = None
) -> torch.Tensor:
    """Return a row of log P of each place's target and, with `group`, a row of log P of any of
    the tokens that it marks with a 1. The logits are overwritten."""
    rows, tokens = setup.to_device(np.stack([logits.rows, targets]))
    chosen = torch.full((len(targets),), math.nan, device=setup.device)
    peaks, masses, start = [], [], 0
    for block in logits.blocks:
        end = start + block.shape[1]
        found = block[rows, tokens.clamp(start, end - 1) - start]
        chosen = torch.where((tokens >= start) & (tokens < end), found, chosen)
        peaks.append(block.amax(dim=1))
        # exp2 is twice as fast as exp on an AMD CPU.
        block.sub_(peaks[-1][:, None]).mul_(1 / math.log(2)).exp2_()
        sums = [block.sum(dim=1)]
        if group is not None:
            sums.append(block.mul_(group[start:end]).sum(dim=1))
        masses.append(torch.stack(sums))
        start = end
    by_block = torch.stack(peaks)
    peak = by_block.amax(dim=0)
    log_mass = (torch.stack(masses) * (by_block - peak).exp()[:, None]).sum(dim=0).log()[:, rows]
    return torch.cat([(chosen - peak[rows])[None], log_mass[1:]]) - log_mass[0]


def refuse_non_numbers(log_p: np.ndarray, setup: Setup) -> None:
    if not np.isfinite(log_p).all():
        raise RunError(f"{setup.label} returns scores that are not numbers.")
