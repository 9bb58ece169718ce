"""Surprisal under a causal model. Sentences that start alike share that start's computation."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from headwise.models.batches import Ids, in_batches, run_batches
from headwise.models.lean import LeanNetwork
from headwise.models.loading import Setup
from headwise.problems import RunError

# These take positions and a mask as given, and use no window or distance bias of their own.
SHARES_PREFIXES = ("gpt2", "gpt_neox", "llama")
# Attention within a tree is quadratic in its size, so a tree stays small.
NODES_PER_TREE = {"cpu": 400, "mps": 1024, "cuda": 2048}

Scores = dict[Ids, tuple[np.ndarray, np.ndarray]]
"""Per input, log P of each token but the first, and of a word start after each position run."""


def causal_bits(
    network: Any,
    setup: Setup,
    inputs: Sequence[Ids],
    corrected: Sequence[bool],
    word_starts: Sequence[int],
) -> list[np.ndarray]:
    scorer = _Scorer(network, setup, word_starts if any(corrected) else [])
    distinct = sorted({ids for ids in inputs if len(ids) > 1})
    scores: Scores = {}
    if network.config.model_type in SHARES_PREFIXES and distinct:
        trees = _trees(distinct, NODES_PER_TREE[setup.device.type])
        parts = run_batches(trees, scorer.as_tree, setup, "surprisal")
    else:
        parts = in_batches(distinct, scorer.as_rows, setup, "surprisal")
    for part in parts:
        scores |= part
    starts = set(word_starts)
    bits = []
    for ids, correct in zip(inputs, corrected, strict=True):
        log_p, log_start = scores.get(ids, (np.empty(0), np.empty(0)))
        if correct and len(ids) > 1:
            log_p = _move_boundaries(ids, log_p, log_start, starts)
        bits.append(np.concatenate([[np.nan], -log_p / math.log(2)]))
    return bits


def _move_boundaries(
    ids: Ids, log_p: np.ndarray, log_start: np.ndarray, word_starts: set[int]
) -> np.ndarray:
    """Charge "a new word starts here" to the word that ends, not to the one that follows.

    Oh & Schuler (2024); Pimentel & Meister (2024). No word ends before the first scored token.
    """
    ends_word = np.array([token in word_starts for token in ids[2:]] + [True])
    boundary = np.where(ends_word, log_start[1:], 0)
    return log_p + boundary - np.concatenate([[0], boundary[:-1]])


def _trees(inputs: Sequence[Ids], most_nodes: int) -> list[list[Ids]]:
    """Cut sorted inputs into runs with at most `most_nodes` distinct prefixes each."""
    trees: list[list[Ids]] = []
    previous: Ids = ()
    nodes = most_nodes + 1
    for ids in inputs:
        pairs = enumerate(zip(ids, previous, strict=False))
        shared = next((i for i, (a, b) in pairs if a != b), min(len(ids), len(previous)))
        nodes += len(ids) - shared
        # Cutting between sentences that share little loses little.
        if nodes > most_nodes or (nodes > 0.8 * most_nodes and shared <= 2):
            trees.append([])
            nodes = len(ids)
        trees[-1].append(ids)
        previous = ids
    return trees


class _Scorer:
    def __init__(self, network: Any, setup: Setup, word_starts: Sequence[int]) -> None:
        self._lean, self._setup = LeanNetwork(network, setup), setup
        self._word_starts = setup.to_device(torch.tensor(word_starts)) if word_starts else None

    def _context(self, ids: Ids) -> Ids:
        """The last token predicts nothing, unless the boundary after it is wanted."""
        return ids[:-1] if self._word_starts is None else ids

    def as_rows(self, batch: list[Ids]) -> Scores:
        contexts = [self._context(ids) for ids in batch]
        logits = self._lean(contexts, read=None).logits
        width = logits.shape[1]
        paths = [range(i * width, i * width + len(ids)) for i, ids in enumerate(contexts)]
        return self._read(logits.flatten(0, 1), batch, paths)

    def as_tree(self, batch: list[Ids]) -> Scores:
        """Run each distinct prefix once, as one sequence in which a token sees its ancestors."""
        nodes: dict[tuple[int, int], int] = {}
        paths = []
        for ids in batch:
            path = [-1]
            for token in self._context(ids):
                path.append(nodes.setdefault((path[-1], token), len(nodes)))
            paths.append(path[1:])
        sees = np.eye(len(nodes), dtype=bool)
        for (parent, _), node in nodes.items():
            if parent >= 0:
                sees[node] |= sees[parent]
        mask = torch.from_numpy(np.where(sees, 0, -np.inf).astype(np.float32))
        send = self._setup.to_device
        logits = self._lean.network(
            input_ids=send(torch.tensor([[token for _, token in nodes]])),
            position_ids=send(torch.from_numpy(sees.sum(axis=1) - 1)[None]),
            attention_mask=send(mask[None, None]),
        ).logits
        return self._read(logits[0], batch, paths)

    def _read(
        self, logits: torch.Tensor, batch: list[Ids], paths: Sequence[Sequence[int]]
    ) -> Scores:
        """`logits` is position × vocabulary, and a path lists one input's positions."""
        log_p = logits.float().log_softmax(dim=-1)
        pairs = [
            pair
            for ids, path in zip(batch, paths, strict=True)
            for pair in zip(path, ids[1:], strict=False)
        ]
        positions, targets = self._setup.to_device(torch.tensor(pairs)).T
        chosen = log_p[positions, targets].cpu().double().numpy()
        if not np.isfinite(chosen).all():
            raise RunError(f"{self._setup.label} returns scores that are not numbers.")
        log_start = np.zeros(len(log_p))
        if self._word_starts is not None:
            log_start = log_p[:, self._word_starts].logsumexp(dim=-1).cpu().double().numpy()
        pieces = np.split(chosen, np.cumsum([len(ids) - 1 for ids in batch])[:-1])
        return {
            ids: (piece, log_start[list(path)])
            for ids, piece, path in zip(batch, pieces, paths, strict=True)
        }
