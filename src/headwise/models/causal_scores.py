"""Surprisal under a causal model."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from headwise.models.batches import Ids, real_tokens, run_batches
from headwise.models.networks import Network
from headwise.models.token_scores import log_probabilities, refuse_non_numbers


def causal_bits(
    network: Network, inputs: Sequence[Ids], corrected: Sequence[bool], word_starts: Sequence[int]
) -> list[np.ndarray]:
    distinct = sorted({ids for ids in inputs if len(ids) > 1})
    scores = _score(network, distinct, word_starts if any(corrected) else [])
    starts = set(word_starts)
    bits = []
    for ids, correct in zip(inputs, corrected, strict=True):
        log_p = scores[ids][0, : len(ids) - 1] if len(ids) > 1 else np.empty(0)
        if correct and len(ids) > 1:
            log_p = _move_boundaries(ids, log_p, scores[ids][1], starts)
        bits.append(np.concatenate([[np.nan], -log_p / math.log(2)]))
    return bits


def _score(
    network: Network, inputs: Sequence[Ids], word_starts: Sequence[int]
) -> dict[Ids, np.ndarray]:
    """Return, after each position, log P of the next token and perhaps of any word start."""
    setup, group = network.setup, None
    if word_starts:
        marked = np.isin(np.arange(network.model.config.vocab_size), word_starts)
        group = setup.to_device(marked.astype(np.float32))

    def context(ids: Ids) -> Ids:
        """The last token predicts nothing, unless the boundary after it is wanted."""
        return ids if word_starts else ids[:-1]

    def forward(batch: list[Ids]) -> list[torch.Tensor]:
        contexts = [context(ids) for ids in batch]
        # Any token will do after the last one, since that score is not used.
        targets = [token for ids in batch for token in context((*ids[1:], ids[-1]))]
        logits = network.token_logits(contexts, np.argwhere(real_tokens(contexts)))
        return [log_probabilities(logits, np.array(targets), setup, group)]

    scores: dict[Ids, np.ndarray] = {}
    for batch, (log_p,) in run_batches(network.batches(inputs), forward, setup, "surprisal"):
        refuse_non_numbers(log_p, setup)
        ends = np.cumsum([len(context(ids)) for ids in batch])
        scores.update(zip(batch, np.split(log_p.astype(float), ends[:-1], axis=1), strict=True))
    return scores


def _move_boundaries(
    ids: Ids, log_p: np.ndarray, log_start: np.ndarray, word_starts: set[int]
) -> np.ndarray:
    """Charge "a new word starts here" to the word that ends, not to the one that follows.

    Oh & Schuler (2024); Pimentel & Meister (2024). No word ends before the first scored token.
    """
    ends_word = np.array([token in word_starts for token in ids[2:]] + [True])
    boundary = np.where(ends_word, log_start[1:], 0)
    return log_p + boundary - np.concatenate([[0], boundary[:-1]])
