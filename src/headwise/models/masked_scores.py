"""Pseudo-log-likelihood under a masked model (Salazar et al. 2020; Kauf & Ivanova 2023)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from headwise.models.batches import Ids, in_batches
from headwise.models.lean import LeanNetwork
from headwise.models.loading import Setup
from headwise.problems import RunError


def masked_bits(
    network: Any,
    setup: Setup,
    inputs: Sequence[Ids],
    words: Sequence[Sequence[int]],
    within_word: Sequence[bool],
    mask_id: int,
) -> list[np.ndarray]:
    """Mask each token in turn; `within_word` also hides the later pieces of its word."""
    # Sentences that differ in one word become the same input once that word is masked.
    questions: dict[Ids, list[tuple[int, int]]] = defaultdict(list)
    for number, (ids, word_of, hide_rest) in enumerate(
        zip(inputs, words, within_word, strict=True)
    ):
        for position, word in enumerate(word_of):
            if word >= 0:
                count = word_of[position:].count(word) if hide_rest else 1
                masked = (*ids[:position], *[mask_id] * count, *ids[position + count :])
                questions[masked].append((number, position))
    lean = LeanNetwork(network, setup)
    bits = [np.full(len(ids), np.nan) for ids in inputs]

    def forward(batch: list[Ids]) -> None:
        asked = [(row, *question) for row, ids in enumerate(batch) for question in questions[ids]]
        picks = [(row, position, inputs[number][position]) for row, number, position in asked]
        rows, positions, targets = setup.to_device(torch.tensor(picks)).T
        with _only_at(network, rows, positions):
            logits = lean(batch, read=[pick[:2] for pick in picks]).logits
        logits = logits[:, 0] if logits.shape[1] == 1 else logits[rows, positions]
        log_p = logits.float().log_softmax(dim=-1).gather(1, targets[:, None])[:, 0]
        if not log_p.isfinite().all():
            raise RunError(f"{setup.label} returns scores that are not numbers.")
        for (_, number, position), value in zip(asked, log_p.tolist(), strict=True):
            bits[number][position] = -value / math.log(2)

    for _ in in_batches(list(questions), forward, setup, "surprisal"):
        pass
    return bits


def _only_at(network: Any, rows: torch.Tensor, positions: torch.Tensor) -> Any:
    """Apply the output layer, a fifth of BERT's cost, only where a score is wanted."""

    def pick(_module: Any, _inputs: Any, output: Any) -> None:
        if hasattr(output, "last_hidden_state"):
            output.last_hidden_state = output.last_hidden_state[rows, positions][:, None]

    return network.base_model.register_forward_hook(pick)
