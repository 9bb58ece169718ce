"""What a measure asks of a model for one row, and how the answers lead back to the rows."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from headwise.models.spec import Numbers, Run

if TYPE_CHECKING:
    from headwise.models.requests import Request


class Words(NamedTuple):
    texts: Sequence[str] = ()
    unknown: Sequence[int] = ()
    """Those that are unmarked stretches, of perhaps several words."""
    of_tokens: Sequence[int] = ()
    """The word of each token, from 0; -1 for one that is not of the sentence."""
    number: int = 0
    """Where a row is one word, its number in the text. The others are then not listed."""


class Question(NamedTuple):
    requests: Sequence[Request]
    regions: Sequence[Sequence[int]] = ()
    """Token positions to hand back with the answers."""
    words: Words = Words()
    """The sentence's words, to hand back too."""
    changed: Sequence[Request] = ()
    """Under an intervention: one for each of the requests, or for a classifier."""

    def identity(self, causal: bool, word_starts: Container[int]) -> int:
        """Equal for questions that must have one value. A causal model never sees what follows."""
        if self.changed:
            return hash(tuple(own.up_to(0, ()) if causal else own.key for own in self.changed))
        regions = tuple(map(tuple, self.regions))
        if not causal:
            return hash((*(request.key for request in self.requests), regions))
        ends = [max(tokens, default=0) for tokens in self.regions]
        if len(ends) != len(self.requests):
            ends = [max(ends, default=len(own.ids)) for own in self.requests]
        parts = (own.up_to(end, word_starts) for own, end in zip(self.requests, ends, strict=True))
        return hash((*parts, regions))


class Link(NamedTuple):
    """A question as it is stored, for one row and model."""

    row: int
    model: str
    item: str
    label: str
    flags: str
    keys: list[str]
    regions: list[list[int]]
    words: Sequence[str]
    unknown_words: Sequence[int]
    token_words: Sequence[int]
    word_number: int
    levels: Sequence[str]
    """Of the factors that the measure adds."""
    changed: Sequence[str] = ()
    """The keys of its changed requests."""


class Answer(NamedTuple):
    link: Link
    numbers: list[Numbers]
    """The answer to each of the question's requests."""


class Token(NamedTuple):
    text: str
    piece: str
    """As the vocabulary spells it, which shows whether it starts a word."""


@dataclass
class Answers:
    """One measure's answers from one model at one epoch."""

    run: Run
    frame: pd.DataFrame
    """The result's rows, with every column but `value`."""
    links: Mapping[int, Link]
    numbers: Mapping[str, Numbers]
    vocabulary: Callable[[], list[Token]]
    label_probability: Numbers | None = None

    def to(self, link: Link) -> Answer:
        return Answer(link, [self.numbers[key] for key in link.keys])

    def by_row(self) -> Iterator[Answer]:
        return (self.to(self.links[row]) for row in self.frame["row"])

    def beside(self, records: Sequence[tuple[object, ...]], columns: Sequence[str]) -> pd.DataFrame:
        """Join records that each start with the position of their row in `frame`."""
        own = pd.DataFrame(records, columns=["index", *columns]).set_index("index")
        return self.frame.join(own, how="inner")
