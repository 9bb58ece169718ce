"""The one place where character spans become tokens."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from headwise.models.requests import CONTEXT, TEMPLATE
from headwise.stimuli.words import Span, Word, is_invisible, masking_units


@dataclass(frozen=True, slots=True)
class Encoded:
    sentence: str
    ids: list[int]
    spans: list[Span | None]
    """The characters of each token; None for a token of the template or the context."""
    context: range = range(0)
    """The positions of the context's tokens."""

    def tokens_in(self, region: Span) -> list[int]:
        start, end = region
        if start == end:
            return []
        first = bisect_right(self.spans, float(start), self._first(), key=_end)
        tokens = range(first, len(self.spans))
        return list(takewhile(lambda at: (self.spans[at] or (end, end))[0] < end, tokens))

    def _first(self) -> int:
        return next(at for at in range(self.context.stop, len(self.spans)) if self.spans[at])

    def after_context(self, characters: int) -> "Encoded":
        """Return the same input, with its first characters taken as a context."""
        own = [at for at, span in enumerate(self.spans) if span and span[1] <= characters]
        spans = [
            (max(span[0] - characters, 0), span[1] - characters)
            if span and span[1] > characters
            else None
            for span in self.spans
        ]
        context = range(own[0], own[-1] + 1) if own else range(0)
        return Encoded(self.sentence[characters:], self.ids, spans, context)

    def token_text(self, token: int) -> str:
        """Return the characters that a token covers; the bytes of one character each show it."""
        span = self.spans[token]
        return self.sentence[span[0] : span[1]] if span else ""

    def word_numbers(self, words: Sequence[Word]) -> list[int]:
        """Return the word in which each token starts, from 0; -1 for one that the template adds."""
        starts = [word.start for word in words]
        return [bisect_right(starts, span[0]) - 1 if span else -1 for span in self.spans]

    def masked_together(self, words: Sequence[Word]) -> tuple[int, ...]:
        """Number the tokens alike that are pieces of one word.

        Where the words are not known, each token stands alone.
        """
        units, numbers, previous = masking_units(self.sentence, words), list[int](), -1
        for token, span in enumerate(self.spans):
            unit = units[min(span[0], len(units) - 1)] if span else -1
            own = token if span else CONTEXT if token in self.context else TEMPLATE
            numbers.append(numbers[-1] if unit == previous >= 0 else own)
            previous = unit
        return tuple(numbers)

    def overhangs(self, region: Span) -> bool:
        """Whether a token of the region also covers characters outside it."""
        spans = [self.spans[token] for token in self.tokens_in(region)]
        outside = (
            self.sentence[span[0] : region[0]] + self.sentence[region[1] : span[1]]
            for span in spans
            if span
        )
        return any(char != " " and not is_invisible(char) for text in outside for char in text)

    def unknown_characters(self, unknown_id: int | None) -> list[int]:
        """Return the positions that the unknown token stands for."""
        tokens = zip(self.ids, self.spans, strict=True) if unknown_id in self.ids else ()
        spans = (span for token, span in tokens if span and token == unknown_id)
        return [at for span in spans for at in range(*span) if self.sentence[at] != " "]

    def masked(self, region: Span, mask_id: int) -> "Encoded":
        """Return the input with the region's tokens replaced by one mask token."""
        tokens = self.tokens_in(region)
        first, after = tokens[0], tokens[-1] + 1
        return Encoded(
            self.sentence,
            [*self.ids[:first], mask_id, *self.ids[after:]],
            [*self.spans[:first], region, *self.spans[after:]],
            self.context,
        )


def _end(span: Span | None) -> float:
    return span[1] if span else math.inf


def anchor_offsets(sentence: str, offsets: Sequence[Span | None]) -> list[Span | None]:
    """Take the leading space off each token, and give a bare space to the word after it."""
    spans: list[Span | None] = []
    for offset in offsets:
        if offset is None:
            spans.append(None)
            continue
        start = max(offset[0], 0)
        start += sentence[start : start + 1] == " "
        spans.append((start, min(max(offset[1], start + 1), len(sentence))))
    return spans
