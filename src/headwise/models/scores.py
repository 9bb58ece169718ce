"""Every token's surprisal in bits, under a causal or a masked model."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from headwise.models.distributions import Places, read_places, token_bits
from headwise.models.loading import Setup
from headwise.models.networks import Network
from headwise.models.requests import TokenScores, Vocabulary
from headwise.models.spec import Numbers
from headwise.problems import RunError
from headwise.progress import Progress

# An untrained model scores at chance, give or take; a wrong tokenizer scores far worse.
CHANCE_MARGIN_BITS = 1
MASKED_TOKENS_AT_ONCE = 100_000


def token_scores(
    network: Network, requests: Sequence[TokenScores], vocabulary: Vocabulary
) -> list[Numbers]:
    if network.setup.model.causal:
        bits = _causal_bits(network, requests, vocabulary.word_starts)
    elif vocabulary.mask_id is None:
        raise RunError(f"{network.setup.label} has no mask token, so it cannot score tokens.")
    else:
        bits = _masked_bits(network, requests, vocabulary.mask_id)
    _refuse_broken_scores(bits, network.model.config.get_text_config().vocab_size, network.setup)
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
            scored = _move_boundaries(request, scored, own[:, 1], starts)
        bits.append(np.concatenate([[np.nan], scored]))
    return bits


def _move_boundaries(
    request: TokenScores, bits: Numbers, start_bits: Numbers, starts: set[int]
) -> Numbers:
    """Charge "a new word starts here" to the word that ends, not to the one that follows.

    Oh & Schuler (2024); Pimentel & Meister (2024). No word ends at a start token.
    """
    ends_word = np.array([token in starts for token in request.ids[1:]] + [True])
    ends_word[0] &= request.words[0] >= 0
    return np.asarray(bits + np.diff(np.where(ends_word, start_bits, 0.0)))


def _masked_bits(network: Network, requests: Sequence[TokenScores], mask_id: int) -> list[Numbers]:
    """Pseudo-log-likelihood (Salazar et al. 2020; Kauf & Ivanova 2023): mask each token in turn."""
    bits = [np.full(len(request.ids), np.nan) for request in requests]
    passes = sum(word >= 0 for request in requests for word in request.words)
    progress = Progress(f"{network.setup.label} surprisal", passes, "tokens")
    for part in _parts(requests):
        places = [(n, at) for n in part for at, word in enumerate(requests[n].words) if word >= 0]
        wanted = [
            Places(requests[n].masked_at(at, mask_id), [at], [requests[n].ids[at]])
            for n, at in places
        ]
        for (n, at), own in zip(places, read_places(network, wanted, token_bits()), strict=True):
            bits[n][at] = own.item()
        progress.advance(len(places))
    return bits


def _parts(requests: Sequence[TokenScores]) -> Iterator[list[int]]:
    """A sentence's masked copies take the square of its length, so only some are made at once."""
    part, size = list[int](), 0
    for number, request in enumerate(requests):
        part.append(number)
        size += len(request.ids) ** 2
        if size >= MASKED_TOKENS_AT_ONCE or number == len(requests) - 1:
            yield part
            part, size = [], 0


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
