"""The surprisal of a region or a sentence, and of each word."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from pydantic.json_schema import SkipJsonSchema

from headwise.measures.answers import Answer, Answers, Question
from headwise.measures.changeable import Changeable
from headwise.measures.of_tokens import (
    UNKNOWN,
    OfRegions,
    ScoredMeasure,
    require_words,
    scored_count,
    with_bits,
)

if TYPE_CHECKING:
    from headwise.models.spec import Numbers
    from headwise.plan.rows import Rows
    from headwise.plan.sentences import Sentence


class Surprisal(OfRegions, ScoredMeasure, Changeable):
    kind: Literal["surprisal"]
    per: Literal["word", "token"] | None = None
    """Divide the sum by the number of these."""
    only_region: bool = False
    """Masked models: score the region's words alone, which is several times as fast."""
    of_words: SkipJsonSchema[bool] = False
    """Set by the check, where each row is one word."""

    quantity = "Surprisal"
    per_word = True
    word_columns = ("word_number", "word", "word_pieces", "in_region")

    def unit(self) -> str:
        return f"Surprisal (bits{f' per {self.per}' * bool(self.per)})"

    def phrase(self) -> str:
        whole = "each word" if self.of_words else "the whole sentence"
        return f"surprisal{f' per {self.per}' * bool(self.per)} of {self.quoted() or whole}"

    def check_rows(self, rows: Rows) -> None:
        super().check_rows(rows)
        self.of_words = bool(rows.design.word_places)

    def ask(self, sentence: Sentence) -> Question:
        column = self.anchor() or sentence.column
        if sentence.is_empty(column):
            return Question([self.scores(sentence)], [()], sentence.listed_words())
        if self.region:
            tokens = sentence.measured(column)
            sentence.count(f"tokens before {column}", tokens[0])
        else:
            tokens = sentence.tokens(column)
            sentence.count(f"pieces of {column}", len(tokens))
        self.check_scored(sentence, column)
        if self.per == "word":
            require_words(sentence, column)
        request = self.scores(sentence)
        if self.only_region and not sentence.card.causal:
            request = request.only(tokens)
        return Question([request], [tokens], sentence.listed_words())

    def value(self, answer: Answer) -> float:
        (bits,), (tokens,) = answer.numbers, answer.link.regions
        if np.isnan(bits[tokens]).all():
            return np.nan
        return self.total(bits, tokens) / (scored_count(answer, self.per) if self.per else 1)

    def changed_value(self, answer: Answer, parts: Sequence[Numbers]) -> float:
        return self.value(with_bits(answer, parts))

    def words(self, answers: Answers) -> pd.DataFrame:
        """A word with an unscored token, or with no token of its own, is always missing."""
        records = []
        for index, (link, (bits,)) in enumerate(answers.by_row()):
            if link.word_number:
                own = bits[link.regions[0]]
                records.append(
                    (index, link.word_number, *link.words, len(own), True, own.sum(), False)
                )
                continue
            token_words = np.asarray(link.token_words)
            scored, count = token_words >= 0, len(link.words)
            pieces = np.bincount(token_words[scored], minlength=count)
            sums = np.bincount(token_words[scored], bits[scored], count)
            measured = set(token_words[list(link.regions[0])])
            for n, word in enumerate(link.words):
                value, doubt = sums[n] if pieces[n] else np.nan, n in link.unknown_words
                records.append((index, n + 1, word, pieces[n], n in measured, value, doubt))
        words = answers.beside(records, [*self.word_columns, "value", " unknown"])
        unsaid = words.pop(" unknown") & ~words["flags"].str.contains(UNKNOWN)
        said = (words["flags"] + f" {UNKNOWN}").str.strip()
        return words.assign(flags=words["flags"].mask(unsaid, said))
