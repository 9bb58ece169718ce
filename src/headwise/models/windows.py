"""Divide a long input into overlapping windows, in exactly one of which each token is scored."""

from collections.abc import Iterator
from typing import NamedTuple

from headwise.models.requests import TEMPLATE, TokenScores


class Window(NamedTuple):
    request: TokenScores
    """With the template's tokens around this part of the text."""
    shift: int
    """A token's position in the whole input, less that in the window."""
    scored: range
    """Positions in the window."""


def windows(request: TokenScores, causal: bool) -> Iterator[Window]:
    """A causal model scores a token in the first window that has it. A masked one shares each
    overlap evenly between the two windows, so that a token has context on both sides."""
    ids, words, size, overlap = request.ids, request.words, request.size, request.overlap
    if not size or len(ids) <= size:
        yield Window(request, 0, range(len(ids)))
        return
    text = [at for at, word in enumerate(words) if word != TEMPLATE]
    first, last = text[0], text[-1] + 1
    room, start, done = size - first - (len(ids) - last), first, first
    while done < last:
        end = min(start + room, last)
        until = end if causal or end == last else end - overlap // 2
        own = ((*whole[:first], *whole[start:end], *whole[last:]) for whole in (ids, words))
        shift = start - first
        part = TokenScores(next(own), request.method, next(own))
        yield Window(part, shift, range(done - shift, until - shift))
        start, done = end - overlap, until
