"""Answer requests for what a model gives under an intervention."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from headwise.models.changed_packing import Read
from headwise.models.distributions import entropy_bits, token_bits
from headwise.models.intervening import Intervener
from headwise.models.networks import Network
from headwise.models.requests import TEMPLATE, Changed, TokenScores, Vocabulary
from headwise.models.spec import Ids, Numbers


def changed_answers(
    network: Network, requests: Sequence[Changed], vocabulary: Vocabulary, sentences: Sequence[Ids]
) -> list[Numbers]:
    """A mean ablation averages over `sentences`."""
    model, alike, found = network.setup.model, defaultdict(list), dict[Changed, Numbers]()
    for request in requests:
        alike[request.method, request.change, request.heads].append(request)
    readouts = {
        "label": None,
        "entropy": entropy_bits,
        "word_boundary": token_bits(vocabulary.word_starts, network.setup.device),
    }
    intervener = Intervener(network, readouts.get(requests[0].method, token_bits()))
    if any(request.change == "mean" for request in requests):
        intervener.take_means(sentences)
    for (method, change, heads), own in alike.items():
        intervener.readout = readouts.get(method, token_bits())
        variants = [heads] if heads else [(head,) for head in range(model.layers * model.heads)]
        reads = [_reads(request, vocabulary, model.causal) for request in own]
        flat = [read for each in reads for read in each]
        values = iter(intervener.run(flat, change, variants, f"under {change}"))
        for request, each in zip(own, reads, strict=True):
            numbers = np.concatenate([next(values) for _ in each], axis=1)
            found[request] = _reduced(request, numbers, vocabulary).ravel()
    return [found[request] for request in requests]


def _reads(request: Changed, vocabulary: Vocabulary, causal: bool) -> list[Read]:
    ids, scored, source = request.ids, request.scored, request.source
    if request.method in ("original", "within_word"):
        mask = vocabulary.mask_id or 0
        ours, theirs = (
            TokenScores(own, request.method, words)
            for own, words in ((ids, request.words), (source, request.source_words))
        )
        # The source is masked at its own token of the same rank.
        masked = [theirs.masked_at(at, mask) for at in request.source_scored] or [()] * len(scored)
        return [
            Read(ours.masked_at(at, mask), (at,), (ids[at],), request.at, request.other, own)
            for at, own in zip(scored, masked, strict=True)
        ]
    positions = request.positions(causal)
    tokens = tuple((*ids, 0)[at + 1] for at in positions)
    if causal:
        last = max(request.other if source else (), default=0)
        ids, source = ids[: positions[-1] + 1], source[: last + 1]
    return [Read(ids, positions, tokens, request.at, request.other, source)]


def _reduced(request: Changed, numbers: Numbers, vocabulary: Vocabulary) -> Numbers:
    """Turn variant × position × number into variant × scored token."""
    if request.method == "label":
        (label,), shares = request.scored, numbers[:, 0]
        return np.column_stack([shares[:, label], shares.argmax(axis=1) == label])
    if request.method != "word_boundary":
        return numbers[:, :, 0]
    # As in scores.py: the boundary after a word is charged to it, and none ends at a start token.
    starts, places = set(vocabulary.word_starts), request.positions(causal=True)
    ends_word = [
        request.words[at] != TEMPLATE
        and (at + 1 == len(request.ids) or request.ids[at + 1] in starts)
        for at in places
    ]
    return np.asarray(numbers[:, :-1, 0] + np.diff(np.where(ends_word, numbers[:, :, 1], 0.0)))
