"""A measure's sentences as one model sees them, and what the measure asks of it."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NoReturn

from headwise.measures.answers import Question, Words
from headwise.measures.base import ForwardMeasure
from headwise.models.spec import Ids
from headwise.plan.encoding import Input, Start, encode_rows, name_characters
from headwise.plan.rows import Rows
from headwise.stimuli.words import Span, Word, split_words
from headwise.tokens.alignment import Encoded
from headwise.tokens.model_card import ModelCard
from headwise.tokens.spelling import unseen_in


class _RowRefusedError(Exception):
    pass


class Reader:
    """One model, reading one measure's rows."""

    def __init__(self, rows: Rows, card: ModelCard, start: Start, trained: bool) -> None:
        self.rows, self.card, self.trained = rows, card, trained
        self.questions: dict[int, Question] = {}
        self.flags: dict[int, list[str]] = defaultdict(list)
        self.counts: dict[str, dict[int, int]] = defaultdict(dict)
        """Token counts by row, such as a region's pieces, that could differ by condition."""
        self.pieces: dict[str, list[str]] = {}
        """The critical words and how the model splits them."""
        self.vocabulary: str | None = None
        self.inputs = encode_rows(rows.design, card, rows.sentences, start)
        self.reworded = {
            column: encode_rows(
                rows.design,
                card,
                {row: own[0] for row, own in found.items()},
                start,
                column,
            )
            for column, found in rows.wordings.items()
        }

    def error(self, message: str, *key: str) -> None:
        self.rows.design.file.error((*self.rows.key, *key), message)

    def keep_vocabulary(self) -> None:
        """Store the text of every token, for a measure whose answers name some."""
        self.vocabulary = self.rows.design.store("vocabulary", self.card.vocabulary_table())

    def ask(self, measure: ForwardMeasure) -> None:
        measure.check_model(self)
        located = self.rows.spans
        needed = [set(found) for found in located.values()]
        needed += [set(found) for found in self.reworded.values()]
        for row, own in self.inputs.items():
            if all(row in found for found in needed):
                spans = {column: found[row] for column, found in located.items()}
                marked = self.rows.design.marked.get(row, ())
                with suppress(_RowRefusedError):
                    self.questions[row] = measure.ask(Sentence(self, row, own, spans, marked))


@dataclass
class Sentence:
    """One row's input. A region goes by the name of its column."""

    reader: Reader
    row: int
    input: Input
    spans: dict[str, Span]
    marked: Collection[Span]
    """The regions of any measure, which show where the words of an unspaced script are."""

    def __post_init__(self) -> None:
        if self.input.lost:
            self._note("lost_characters")
        if self.input.marks:
            self._note("marks_stripped")

    @property
    def card(self) -> ModelCard:
        return self.reader.card

    @property
    def column(self) -> str:
        """The sentence's own column, which stands for all of it."""
        return self.reader.rows.design.file.study.columns.sentence

    @property
    def encoded(self) -> Encoded:
        return self.input.encoded

    @property
    def ids(self) -> Ids:
        return tuple(self.encoded.ids)

    @property
    def mask_id(self) -> int:
        return self.card.tokenizer.mask_id or 0  # a model without one has been refused

    @property
    def words(self) -> list[Word]:
        return split_words(self.encoded.sentence, self.marked)

    def listed_words(self) -> Words:
        words, text = self.words, self.encoded.sentence
        return Words(
            [text[word.start : word.end] for word in words],
            [number for number, word in enumerate(words) if not word.known],
            self.encoded.word_numbers(words),
        )

    def knows_words(self, column: str) -> bool:
        start, end = self._span(column)
        return all(word.known for word in self.words if word.start < end and word.end > start)

    def refuse(self, column: str, message: str) -> NoReturn:
        self.reader.rows.table.error(column, message, [self.row])
        raise _RowRefusedError

    def flag(self, flag: str, column: str, message: str) -> None:
        self._note(flag)
        self.reader.rows.table.warn(column, message, [self.row])

    def count(self, name: str, value: int) -> None:
        """Have the check warn if this count differs between conditions."""
        self.reader.counts[name][self.row] = value

    def tokens(self, column: str) -> Ids:
        """Return the positions of a region's tokens, unless the model cannot see all of it."""
        span, label = self._span(column), self.card.label
        text, tokens = self.encoded.sentence, self.encoded.tokens_in(span)
        lost = [at for at in self.input.lost if span[0] <= at < span[1]]
        # After a character that it drops, a tokenizer can give its tokens the wrong places.
        if (
            self.input.lost
            and not lost
            and self.ids[(tokens or [0])[0]] != self.card.tokenizer.mask_id
        ):
            spelled = self.card.tokenizer.spell(self.ids[token] for token in tokens)
            lost = self.input.lost * bool(unseen_in(text[span[0] : span[1]], spelled).characters)
        if lost := lost or ([] if tokens else list(range(*span))):
            self.refuse(
                column,
                f"{label} has no token for {name_characters(text, lost)}, so it cannot see the "
                "measured words. Reword them, or use a model that knows them.",
            )
        if self.encoded.overhangs(span):
            message = f"a token of {label} reaches past this region's edge, and counts as inside."
            self.flag("token_overhang", column, message)
        return tuple(tokens)

    def measured(self, column: str) -> Ids:
        """As `tokens`, for a region whose split into pieces bears on the value."""
        tokens, (start, end) = self.tokens(column), self._span(column)
        self.count(f"pieces of {column}", len(tokens))
        words = self.encoded.sentence[start:end]
        if words not in self.reader.pieces and self.ids[tokens[0]] != self.card.tokenizer.mask_id:
            self.reader.pieces[words] = [self.encoded.token_text(token) for token in tokens]
        return tokens

    def is_spaced(self, column: str) -> bool:
        (start, end), edges = self._span(column), f" {self.encoded.sentence} "
        return edges[start] == edges[end + 1] == " "

    def masked(self, column: str) -> "Sentence":
        """Return the sentence with one mask token in a region's place."""
        self.tokens(column)
        hidden = self.encoded.masked(self._span(column), self.mask_id)
        return replace(self, input=self.input._replace(encoded=hidden))

    def worded_as(self, column: str) -> "Sentence":
        """Return the sentence with a column's words in the place that `Rows` has put them."""
        _, span = self.reader.rows.wordings[column][self.row]
        reworded = self.reader.reworded[column][self.row]
        return replace(self, input=reworded, spans={column: span}, marked=[span])

    def _note(self, flag: str) -> None:
        if flag not in self.reader.flags[self.row]:
            self.reader.flags[self.row].append(flag)

    def _span(self, column: str) -> Span:
        whole = {self.column: (0, len(self.encoded.sentence))}
        return (whole | self.spans)[column]
