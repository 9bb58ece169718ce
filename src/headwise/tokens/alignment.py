"""The one place where character spans become tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from headwise.stimuli.regions import Span


@dataclass(frozen=True, slots=True)
class Encoded:
    sentence: str
    ids: list[int]
    spans: list[Span | None]
    """The characters of each token; None for a token that the template adds."""
    words: list[int]
    """The tokenizer's own word number of each token; -1 for one that the template adds."""

    def tokens_in(self, region: Span) -> list[int]:
        start, end = region
        if start == end:
            return []
        return [
            i for i, span in enumerate(self.spans) if span and span[0] < end and span[1] > start
        ]

    def token_text(self, token: int) -> str:
        """Return the characters that a token covers; the bytes of one character each show it."""
        span = self.spans[token]
        return self.sentence[span[0] : span[1]] if span else ""

    def word_numbers(self) -> list[int]:
        """Return each token's space-separated word, from 0; -1 for one that the template adds."""
        return [self.sentence.count(" ", 0, span[0]) if span else -1 for span in self.spans]

    def overhangs(self, region: Span) -> bool:
        """Whether a token of the region also covers characters outside it."""
        spans = [self.spans[token] for token in self.tokens_in(region)]
        outside = (
            self.sentence[span[0] : region[0]] + self.sentence[region[1] : span[1]]
            for span in spans
            if span
        )
        return any(text.strip() for text in outside)

    def lost_characters(self, unknown_id: int | None) -> list[int]:
        """Return the positions that no token covers, or only the unknown token."""
        covered = bytearray(len(self.sentence))
        for token, span in zip(self.ids, self.spans, strict=True):
            if span and token != unknown_id:
                covered[span[0] : span[1]] = b"\1" * (span[1] - span[0])
        return [i for i, char in enumerate(self.sentence) if not covered[i] and char != " "]

    def masked(self, region: Span, mask_id: int) -> "Encoded":
        """Return the input with the region's tokens replaced by one mask token."""
        tokens = self.tokens_in(region)
        first, after = tokens[0], tokens[-1] + 1
        return Encoded(
            self.sentence,
            [*self.ids[:first], mask_id, *self.ids[after:]],
            [*self.spans[:first], region, *self.spans[after:]],
            [*self.words[: first + 1], *self.words[after:]],
        )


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
