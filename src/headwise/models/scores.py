"""Every token's surprisal in bits, under a causal or a masked model."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from headwise.models.distributions import Places, read_places, token_bits
from headwise.models.loading import Setup
from headwise.models.networks import Network
from headwise.models.requests import TEMPLATE, TokenScores, Vocabulary
from headwise.models.spec import Numbers
from headwise.models.windows import windows
from headwise.problems import RunError
from headwise.progress import Progress

# An untrained model scores at chance, give or take; a wrong tokenizer scores far worse.
CHANCE_MARGIN_BITS = 1
MASKED_TOKENS_AT_ONCE = 100_000
COMPARED = 8
NOTABLE_GAP_BITS = 0.1


def token_scores(
    network: Network, requests: Sequence[TokenScores], vocabulary: Vocabulary
) -> list[Numbers]:
    bits = _bits(network, requests, vocabulary)
    if network.setup.reduced_precision:
        _compare_with_float32(network, requests, bits, vocabulary)
    _refuse_broken_scores(bits, network.model.config.get_text_config().vocab_size, network.setup)
    return bits


def _bits(
    network: Network, requests: Sequence[TokenScores], vocabulary: Vocabulary
) -> list[Numbers]:
    if network.setup.model.causal:
        return _causal_bits(network, requests, vocabulary.word_starts)
    if vocabulary.mask_id is None:
        raise RunError(f"{network.setup.label} has no mask token, so it cannot score tokens.")
    return _masked_bits(network, requests, vocabulary.mask_id)


def _compare_with_float32(
    network: Network, requests: Sequence[TokenScores], bits: list[Numbers], vocabulary: Vocabulary
) -> None:
    """Some models' attention scores are too large for bfloat16, and nothing else would show it."""
    setup, step = network.setup, -(-len(requests) // min(COMPARED, len(requests) // 4 + 1))
    setup.exact = True
    exact = _bits(network, requests[::step], vocabulary)
    setup.exact = False
    gaps = np.abs(np.concatenate(exact) - np.concatenate(bits[::step]))
    if (gaps > 0).any() and (gap := np.nanmean(gaps)) > NOTABLE_GAP_BITS:
        setup.notes.caution = (
            f'"precision: bfloat16" moves the surprisals of {setup.label} by {gap:.2f} bits a '
            "token on average, in a sample scored again in float32. Remove that key."
        )


def _causal_bits(
    network: Network, requests: Sequence[TokenScores], word_starts: Sequence[int]
) -> list[Numbers]:
    wanted, owners = [], []
    for number, request in enumerate(requests):
        for part, shift, scored in windows(request, causal=True):
            # The last token predicts nothing, unless the boundary after it is wanted.
            more = request.method == "word_boundary" and scored.stop + shift == len(request.ids)
            positions = range(max(scored.start - 1, 0), scored.stop - 1 + more)
            tokens = (*part.ids, 0)[positions.start + 1 : positions.stop + 1]
            wanted.append(Places(part.ids[: positions.stop], positions, tokens))
            owners.append(number)
    found = read_places(network, wanted, token_bits(word_starts, network.setup.device), "surprisal")
    starts, bits = set(word_starts), []
    for number, parts in groupby(zip(owners, found, strict=True), itemgetter(0)):
        request, own = requests[number], np.concatenate([part for _, part in parts])
        values = own[: len(request.ids) - 1, 0]
        if request.method == "word_boundary" and len(values):
            values = _move_boundaries(request, values, own[:, 1], starts)
        bits.append(np.concatenate([[np.nan], values]))
    return bits


def _move_boundaries(
    request: TokenScores, bits: Numbers, start_bits: Numbers, starts: set[int]
) -> Numbers:
    """Charge "a new word starts here" to the word that ends, not to the one that follows.

    Oh & Schuler (2024); Pimentel & Meister (2024). No word ends at a start token.
    """
    ends_word = np.array([token in starts for token in request.ids[1:]] + [True])
    ends_word[0] &= request.words[0] != TEMPLATE
    return np.asarray(bits + np.diff(np.where(ends_word, start_bits, 0.0)))


def _masked_bits(network: Network, requests: Sequence[TokenScores], mask_id: int) -> list[Numbers]:
    """Pseudo-log-likelihood (Salazar et al. 2020; Kauf & Ivanova 2023): mask each token in turn."""
    bits = [np.full(len(request.ids), np.nan) for request in requests]
    passes = sum(word >= 0 for request in requests for word in request.words)
    progress = Progress(f"{network.setup.label} surprisal", passes, "tokens")
    for part in _masked_inputs(requests, mask_id):
        found = read_places(network, list(part.values()), token_bits(), progress)
        for (number, position), own in zip(part, found, strict=True):
            bits[number][position] = own.item()
    return bits


def _masked_inputs(
    requests: Sequence[TokenScores], mask_id: int
) -> Iterator[dict[tuple[int, int], Places]]:
    """A sentence's masked copies take the square of its length, so only some are made at once."""
    made, size = {}, 0
    for number, request in enumerate(requests):
        for part, shift, scored in windows(request, causal=False):
            for at in (at for at in scored if part.words[at] >= 0):
                made[number, at + shift] = Places(part.masked_at(at, mask_id), [at], [part.ids[at]])
                size += len(part.ids)
            if size >= MASKED_TOKENS_AT_ONCE:
                yield made
                made, size = {}, 0
    if made:
        yield made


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
