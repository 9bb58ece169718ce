"""Every token's surprisal in bits. A token that cannot be scored is NaN, never 0."""

import math
from collections.abc import Sequence

import numpy as np

from headwise.files import Json
from headwise.models.causal_scores import causal_bits
from headwise.models.loading import Setup
from headwise.models.masked_scores import masked_bits
from headwise.models.networks import Network
from headwise.problems import RunError

# An untrained model scores at chance, give or take; a wrong tokenizer scores far worse.
CHANCE_MARGIN_BITS = 1


def token_surprisal(
    network: Network, requests: Sequence[Json], mask_id: int, word_starts: Sequence[int]
) -> list[np.ndarray]:
    """Return each token's bits, for requests of `ids`, `method` and, if masked, `words`."""
    setup = network.setup
    network.model.eval()
    inputs = [tuple(request["ids"]) for request in requests]
    methods = [request["method"] for request in requests]
    if setup.model["causal"]:
        corrected = [method == "word_boundary" for method in methods]
        bits = causal_bits(network, inputs, corrected, word_starts)
    else:
        words = [request["words"] for request in requests]
        within_word = [method == "within_word" for method in methods]
        bits = masked_bits(network, inputs, words, within_word, mask_id)
    _refuse_broken_scores(bits, network.model.config.vocab_size, setup)
    return bits


def _refuse_broken_scores(bits: list[np.ndarray], vocabulary: int, setup: Setup) -> None:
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
        setup.notes["caution"] = (
            f"{setup.label} scores these sentences no better than guessing: {np.mean(means):.1f} "
            f"bits a token, against {chance:.1f} for a uniform choice."
        )
