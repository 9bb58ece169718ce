"""Pseudo-log-likelihood under a masked model (Salazar et al. 2020; Kauf & Ivanova 2023)."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from headwise.models.batches import Ids, run_batches
from headwise.models.networks import Network
from headwise.models.token_scores import log_probabilities, refuse_non_numbers


def masked_bits(
    network: Network,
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
    setup = network.setup

    def asked(batch: list[Ids]) -> list[tuple[int, int, int]]:
        return [(row, *question) for row, ids in enumerate(batch) for question in questions[ids]]

    def forward(batch: list[Ids]) -> list[torch.Tensor]:
        picks = np.array([(row, at, inputs[number][at]) for row, number, at in asked(batch)])
        return [log_probabilities(network.token_logits(batch, picks[:, :2]), picks[:, 2], setup)[0]]

    bits = [np.full(len(ids), np.nan) for ids in inputs]
    batches = network.batches(list(questions))
    for batch, (log_p,) in run_batches(batches, forward, setup, "surprisal"):
        refuse_non_numbers(log_p, setup)
        for (_, number, position), value in zip(asked(batch), log_p.tolist(), strict=True):
            bits[number][position] = -value / math.log(2)
    return bits
