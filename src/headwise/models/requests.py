"""What a measure can ask of a model. Each request is answered with one flat array of numbers."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar, Literal, NamedTuple

from headwise.files import digest
from headwise.models.spec import Ids

Scoring = Literal["causal", "word_boundary", "original", "within_word"]
TEMPLATE, CONTEXT = -1, -2


class Vocabulary(NamedTuple):
    mask_id: int | None = None
    word_starts: Sequence[int] = ()
    """The tokens that begin with a space, if a request moves the word boundaries."""


@dataclass(frozen=True)
class Request:
    dump: ClassVar[str]
    """Names the files of its answers. Requests of one name share their jobs."""

    ids: Ids

    @property
    def key(self) -> str:
        return _key(self)

    def passes(self) -> int:
        """How often the model must read the input."""
        return 1

    def up_to(self, last: int, word_starts: Container[int]) -> object:
        """The part that decides a causal model's answer, as far as it is read: up to the token
        `last`, unless the request names its own tokens."""
        return self.key


@lru_cache(16)  # every word of a long text asks the same
def _key(request: Request) -> str:
    return digest([request.dump, vars(request)])


class AttentionRequest(Request):
    """Answered for each layer and head in turn, by the model without its output layer."""


@dataclass(frozen=True)
class AttentionWeight(AttentionRequest):
    """The mean over the source tokens of their attention, summed over the target tokens."""

    dump = "attention"
    source: Ids
    target: Ids

    def up_to(self, last: int, word_starts: Container[int]) -> object:
        return self.ids[: self.source[-1] + 1], self.source, self.target


@dataclass(frozen=True)
class AttentionSpread(AttentionRequest):
    """The mean over the source tokens of their attention's entropy, in bits."""

    dump = "spread"
    source: Ids

    def up_to(self, last: int, word_starts: Container[int]) -> object:
        return self.ids[: self.source[-1] + 1], self.source


@dataclass(frozen=True)
class AttentionMatrix(AttentionRequest):
    """Attention from every token to every token."""

    dump = "matrix"


class TokenRequest(Request):
    """Answered by the language-model head."""


@dataclass(frozen=True)
class TokenScores(TokenRequest):
    """Every token's surprisal in bits. A token that cannot be scored is NaN, never 0."""

    dump = "surprisal"
    method: Scoring
    words: Ids
    """TEMPLATE, CONTEXT, or else a number; under `within_word`, alike for a word's pieces."""
    size: int = 0
    """Of the windows in which it is read, if it is too long to be read at once."""
    overlap: int = 0

    def passes(self) -> int:
        if self.method in ("original", "within_word"):
            return self.size or len(self.ids)
        return -(-self.size // (self.size - self.overlap)) if self.size else 1

    def up_to(self, last: int, word_starts: Container[int]) -> object:
        following = self.ids[last + 1 : last + 2] if self.method == "word_boundary" else ()
        return self.ids[: last + 1], all(token in word_starts for token in following)

    def only(self, tokens: Ids) -> "TokenScores":
        """Score these tokens, and any that are masked with them."""
        units = {self.words[at] for at in tokens} if self.method == "within_word" else ()
        words = (
            w if at in tokens or w in units or w < 0 else CONTEXT for at, w in enumerate(self.words)
        )
        return replace(self, words=tuple(words))

    def masked_at(self, position: int, mask_id: int) -> Ids:
        """Hide a token, and under `within_word` the later pieces of its word too."""
        word = self.words[position]
        count = self.words[position:].count(word) if self.method == "within_word" else 1
        return (*self.ids[:position], *[mask_id] * count, *self.ids[position + count :])


@dataclass(frozen=True)
class TokenEntropy(TokenRequest):
    """The entropy in bits of what the model predicts at a position: the next token, or the
    one that is masked there."""

    dump = "entropy"
    position: int


@dataclass(frozen=True)
class LikelyTokens(TokenRequest):
    """The most likely tokens at a position: their ids, and then their bits."""

    dump = "likely"
    position: int
    count: int


@dataclass(frozen=True)
class Changed(Request):
    """The scored tokens' bits, or an entropy: untouched, and then with the heads changed."""

    dump = "changed"
    method: Scoring | Literal["entropy", "label"]
    scored: Ids
    """The tokens' positions; or where an entropy is read; or the right label's number."""
    words: Ids = ()
    change: Literal["zero", "mean", "knockout", "output", "attention"] = "zero"
    heads: Ids = ()
    """Counted from 0 through the layers. Without any, each head is changed in turn."""
    at: Ids = ()
    other: Ids = ()
    """The keys that are blocked, or the source's position for each of `at`."""
    source: Ids = ()
    source_scored: Ids = ()
    source_words: Ids = ()

    def positions(self, causal: bool) -> Ids:
        """Where the model is read."""
        if self.method == "label":
            return (len(self.ids) - 1 if causal else 0,)
        if not causal or self.method == "entropy":
            return self.scored
        return tuple(range(self.scored[0] - 1, self.scored[-1] + (self.method == "word_boundary")))

    def reaches(self, causal: bool) -> bool:
        return bool(self.at) and (not causal or self.at[0] <= self.positions(causal)[-1])

    def passes(self) -> int:
        return len(self.scored) if self.method in ("original", "within_word") else 1

    def up_to(self, last: int, word_starts: Container[int]) -> object:
        read = self.ids[: self.positions(causal=True)[-1] + 1 + (self.method != "entropy")]
        source = self.source[: max(self.other, default=0) + 1]
        return read, self.scored, self.change, self.heads, self.at, self.other, source


class ChangedLabel(Changed):
    """The right label's probability, and 1 if it is the likeliest."""

    dump = "changed_label"


CHANGED_REQUESTS: dict[str, type[Changed]] = {kind.dump: kind for kind in (Changed, ChangedLabel)}
ATTENTION_REQUESTS: dict[str, type[AttentionRequest]] = {
    kind.dump: kind for kind in (AttentionWeight, AttentionSpread, AttentionMatrix)
}
TOKEN_REQUESTS: dict[str, type[TokenRequest]] = {
    kind.dump: kind for kind in (TokenScores, TokenEntropy, LikelyTokens)
}
