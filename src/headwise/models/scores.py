"""Every token's surprisal in bits, under a causal or a masked model."""

import math
from collections.abc import Sequence

import numpy as np

from headwise.models.distributions import Places, read_places, token_bits
from headwise.models.loading import Setup
from headwise.models.networks import Network
from headwise.models.requests import TokenScores, Vocabulary
from headwise.models.spec import Ids, Numbers
from headwise.problems import RunError

# An untrained model scores at chance, give or take; a wrong tokenizer scores far worse.
CHANCE_MARGIN_BITS = 1


def token_scores(
    network: Network, requests: Sequence[TokenScores], vocabulary: Vocabulary
) -> list[Numbers]:
    if network.setup.model.causal:
        bits = _causal_bits(network, requests, vocabulary.word_starts)
    elif vocabulary.mask_id is None:
        raise RunError(f"{network.setup.label} has no mask token, so it cannot score tokens.")
    else:
        bits = _masked_bits(network, requests, vocabulary.mask_id)
    _refuse_broken_scores(bits, network.model.config.vocab_size, network.setup)
    return bits


def _causal_bits(
    network: Network, requests: Sequence[TokenScores], word_starts: Sequence[int]
) -> list[Numbers]:
    wanted = []
    for request in requests:
        # The last token predicts nothing, unless the boundary after it is wanted.
        context = request.ids if request.method == "word_boundary" else request.ids[:-1]
        wanted.append(Places(context, range(len(context)), (*request.ids[1:], 0)[: len(context)]))
    found = read_places(network, wanted, token_bits(word_starts, network.setup.device), "surprisal")
    starts, bits = set(word_starts), []
    for request, own in zip(requests, found, strict=True):
        scored = own[: len(request.ids) - 1, 0]
        if request.method == "word_boundary" and len(scored):
            scored = _move_boundaries(request.ids, scored, own[:, 1], starts)
        bits.append(np.concatenate([[np.nan], scored]))
    return bits


def _move_boundaries(ids: Ids, bits: Numbers, start_bits: Numbers, starts: set[int]) -> Numbers:
    """Charge "a new word starts here" to the word that ends, not to the one that follows.

    Oh & Schuler (2024); Pimentel & Meister (2024). No word ends before the first scored token.
    """
    ends_word = np.array([token in starts for token in ids[2:]] + [True])
    boundary = np.where(ends_word, start_bits[1:], 0.0)
    return np.asarray(bits + boundary - np.append(0.0, boundary[:-1]))


def _masked_bits(network: Network, requests: Sequence[TokenScores], mask_id: int) -> list[Numbers]:
    """Pseudo-log-likelihood (Salazar et al. 2020; Kauf & Ivanova 2023): mask each token in turn."""
    wanted = [
        Places(request.masked_at(position, mask_id), [position], [request.ids[position]])
        for request in requests
        for position, word in enumerate(request.words)
        if word >= 0
    ]
    scores = (own.item() for own in read_places(network, wanted, token_bits(), "surprisal"))
    return [
        np.array([next(scores) if word >= 0 else np.nan for word in request.words])
        for request in requests
    ]


def _refuse_broken_scores(bits: list[Numbers], vocabulary: int, setup: Setup) -> None:
    """Judge by the study's own sentences, which are in the language that the model should know."""
    means = [np.nanmean(scores) for scores in bits if np.isfinite(scores).any()]
    chance = math.log2(vocabulary)
    if not means:
        raise RunError(f'{setup.label} could score no token. One-token sentences need "bos: true".')
    if min(means) > chance and np.mean(means) > chance + CHANCE_MARGIN_BITS:
        raise RunError(
            f"{setup.label} scores every sentence worse than uniform guessing: at best "
            f"{min(means):.1f} bits a token, against {chance:.1f}. Its tokenizer may not be its "
            "own, or it may not know this language."
        )
    if np.mean(means) > chance - CHANCE_MARGIN_BITS:
        setup.notes.caution = (
            f"{setup.label} scores these sentences no better than guessing: {np.mean(means):.1f} "
            f"bits a token, against {chance:.1f} for a uniform choice."
        )
