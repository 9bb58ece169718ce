"""Batches sized by tokens, which shrink if the device runs out of memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch

from headwise.job import Progress, tell
from headwise.models.loading import Setup
from headwise.problems import RunError

T = TypeVar("T")
Ids = tuple[int, ...]

# A CPU is at full speed from a few hundred tokens, and slows when a batch leaves its cache.
TOKENS_PER_BATCH = {"cpu": 1024, "mps": 4096, "cuda": 16384}
PADDING_SHARE = 0.02


def real_tokens(sequences: Sequence[Sequence[int]]) -> torch.Tensor:
    lengths = [len(ids) for ids in sequences]
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]


def pad(sequences: Sequence[Sequence[int]], setup: Setup) -> dict[str, torch.Tensor]:
    """Pad on the right, where it moves no token's position."""
    width, pad_id = max(map(len, sequences)), setup.model["pad_id"]
    ids = torch.tensor([[*ids, *[pad_id] * (width - len(ids))] for ids in sequences])
    mask = real_tokens(sequences)
    return {"input_ids": setup.to_device(ids), "attention_mask": setup.to_device(mask.long())}


def length_sorted(inputs: Sequence[Ids], budget: int) -> list[list[Ids]]:
    """Group inputs, longest first, so that little of any batch is padding."""
    batches: list[list[Ids]] = []
    real = 0
    for ids in sorted(inputs, key=len, reverse=True):
        padded = len(batches[-1][0]) * (len(batches[-1]) + 1) if batches else budget + 1
        wasteful = real >= budget // 4 and real + len(ids) < (1 - PADDING_SHARE) * padded
        if padded > budget or wasteful:
            batches.append([])
            real = 0
        batches[-1].append(ids)
        real += len(ids)
    return batches


def run_batches(
    batches: list[list[Ids]], forward: Callable[[list[Ids]], T], setup: Setup, task: str
) -> Iterator[T]:
    progress = Progress(f"{setup.label} {task}", sum(map(len, batches)), "inputs")
    pending = batches[::-1]
    while pending:
        batch = pending.pop()
        try:
            with torch.inference_mode(), setup.autocast():
                result = forward(batch)
        except RuntimeError as error:
            if not any(sign in str(error) for sign in ("out of memory", "allocate memory")):
                raise
            if len(batch) == 1:
                raise RunError(
                    f"{setup.label} runs out of memory on a single sentence of {len(batch[0])} "
                    "tokens. Use a device with more memory, or a smaller model."
                ) from None
            tell(f"  {setup.label} ran out of memory on {len(batch)} inputs; trying fewer")
            pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            continue
        progress.advance(len(batch))
        yield result


def in_batches(
    inputs: Sequence[Ids], forward: Callable[[list[Ids]], T], setup: Setup, task: str
) -> Iterator[T]:
    batches = length_sorted(inputs, TOKENS_PER_BATCH[setup.device.type])
    return run_batches(batches, forward, setup, task)
