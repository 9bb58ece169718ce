"""Batches sized by tokens, which shrink if the device runs out of memory."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from headwise.job import Progress, tell
from headwise.models.loading import Setup
from headwise.problems import RunError

Ids = tuple[int, ...]
Forward = Callable[[list[Ids]], Sequence[torch.Tensor]]

# A CPU is at full speed from a few hundred tokens, and slows when a batch leaves its cache.
TOKENS_PER_BATCH = {"cpu": 1024, "mps": 4096, "cuda": 16384}
# Reading a result makes the program wait for a GPU, and then the GPU for the program.
GPU_BATCHES_BETWEEN_READS = 32
# Shared prefixes are spread out again for attention, which limits how many inputs fit.
PADDED_TOKENS_PER_NODE = 4


def token_budget(setup: Setup) -> int:
    return TOKENS_PER_BATCH[setup.device.type]


def real_tokens(sequences: Sequence[Sequence[int]]) -> np.ndarray:
    lengths = np.array([len(ids) for ids in sequences])
    return np.arange(lengths.max()) < lengths[:, None]


def padded(sequences: Sequence[Sequence[int]], filler: int) -> np.ndarray:
    """Pad on the right, where it moves no token's position."""
    width = max(map(len, sequences))
    return np.array([[*ids, *[filler] * (width - len(ids))] for ids in sequences], dtype=np.int64)


def pad(batch: Sequence[Ids], setup: Setup) -> dict[str, torch.Tensor]:
    ids, mask = setup.to_device(
        np.stack([padded(batch, setup.model["pad_id"]), real_tokens(batch)])
    )
    return {"input_ids": ids, "attention_mask": mask}


def length_sorted(inputs: Sequence[Ids], budget: int, padding_share: float) -> list[list[Ids]]:
    """Group inputs, longest first, so that little of any batch is padding."""
    batches: list[list[Ids]] = []
    real = 0
    for ids in sorted(inputs, key=len, reverse=True):
        size = len(batches[-1][0]) * (len(batches[-1]) + 1) if batches else budget + 1
        wasteful = real >= budget // 4 and real + len(ids) < (1 - padding_share) * size
        if size > budget or wasteful:
            batches.append([])
            real = 0
        batches[-1].append(ids)
        real += len(ids)
    return batches


def prefix_sorted(inputs: Sequence[Ids], budget: int) -> list[list[Ids]]:
    """Group inputs that start alike, with at most `budget` distinct prefixes in a batch."""
    batches: list[list[Ids]] = []
    previous: Ids = ()
    nodes, width = budget + 1, 0
    for ids in sorted(inputs):
        pairs = enumerate(zip(ids, previous, strict=False))
        shared = next((i for i, (a, b) in pairs if a != b), min(len(ids), len(previous)))
        nodes, width = nodes + len(ids) - shared, max(width, len(ids))
        if (
            nodes > budget
            or (nodes > 0.8 * budget and shared <= 2)  # a cut that loses little
            or width * (len(batches[-1]) + 1) > PADDED_TOKENS_PER_NODE * budget
        ):
            batches.append([])
            nodes = width = len(ids)
        batches[-1].append(ids)
        previous = ids
    return batches


def run_batches(
    batches: list[list[Ids]], forward: Forward, setup: Setup, task: str
) -> Iterator[tuple[list[Ids], list[np.ndarray]]]:
    """Yield each batch with what `forward` gave for it, which should be small."""
    progress = Progress(f"{setup.label} {task}", sum(map(len, batches)), "inputs")
    between_reads = 1 if setup.device.type == "cpu" else GPU_BATCHES_BETWEEN_READS
    pending, unread = batches[::-1], []
    while pending:
        batch = pending.pop()
        try:
            with torch.inference_mode(), setup.autocast():
                unread.append((batch, forward(batch)))
        except RuntimeError as error:
            if not any(sign in str(error) for sign in ("out of memory", "allocate memory")):
                raise
            pending += _halves(batch, setup)
            continue
        progress.advance(len(batch))
        if len(unread) == between_reads or not pending:
            for done, tensors in unread:
                yield done, [tensor.cpu().numpy() for tensor in tensors]
            unread.clear()


def _halves(batch: list[Ids], setup: Setup) -> list[list[Ids]]:
    if len(batch) == 1:
        raise RunError(
            f"{setup.label} runs out of memory on a single sentence of {len(batch[0])} "
            "tokens. Use a device with more memory, or a smaller model."
        ) from None
    tell(f"  {setup.label} ran out of memory on {len(batch)} inputs; trying fewer")
    return [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
