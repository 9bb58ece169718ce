"""A measure's sentences as one model sees them, and what the measure asks of it."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NoReturn, TypeVar

from headwise.measures.answers import Question, Words
from headwise.measures.base import ForwardMeasure
from headwise.models.spec import Ids
from headwise.plan.encoding import Input, Start, encode_rows, name_characters
from headwise.plan.rows import Rows
from headwise.stimuli.words import Span, Word, split_words
from headwise.tokens.alignment import Encoded
from headwise.tokens.model_card import ModelCard
from headwise.tokens.spelling import unseen_in

T = TypeVar("T")


class _RowRefusedError(Exception):
    pass


class Reader:
    """One model, reading one measure's rows."""

    def __init__(
        self, rows: Rows, card: ModelCard, start: Start, trained: bool, any_length: bool
    ) -> None:
        self.rows, self.card, self.trained = rows, card, trained
        self.questions: dict[int, Question] = {}
        self.flags: dict[int, list[str]] = defaultdict(list)
        self.counts: dict[str, dict[int, int]] = defaultdict(dict)
        """Token counts by row, such as a region's pieces, that could differ by condition."""
        self.pieces: dict[str, list[str]] = {}
        """The critical words and how the model splits them."""
        self.vocabulary: str | None = None
        self.last: tuple[Input | None, dict[object, Any]] = None, {}
        """The input that was read last, and what has been worked out for it."""
        self.inputs = encode_rows(rows.design, card, rows.sentences, start, None, any_length)
        self.reworded = {
            column: encode_rows(
                rows.design,
                card,
                {row: own[0] for row, own in found.items()},
                start,
                column,
                any_length,
            )
            for column, found in rows.wordings.items()
        }

    def error(self, message: str, *key: str) -> None:
        self.rows.design.file.error((*self.rows.key, *key), message)

    def keep_vocabulary(self) -> None:
        """Store the text of every token, for a measure whose answers name some."""
        self.vocabulary = self.rows.design.store("vocabulary", self.card.vocabulary_table())

    def ask(self, measure: ForwardMeasure) -> None:
        """Replace `questions` and `flags` with those of this measure."""
        self.questions, self.flags, self.last = {}, defaultdict(list), (None, {})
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
            self.note("lost_characters")
        if self.input.marks:
            self.note("marks_stripped")

    @property
    def card(self) -> ModelCard:
        return self.reader.card

    @property
    def column(self) -> str:
        """Stands for all of the sentence, or in a table of words for the row's own."""
        return self.reader.rows.design.file.study.columns.whole

    @property
    def encoded(self) -> Encoded:
        return self.input.encoded

    @property
    def ids(self) -> Ids:
        return self.once(lambda: tuple(self.encoded.ids))

    @property
    def mask_id(self) -> int:
        return self.card.tokenizer.mask_id or 0  # a model without one has been refused

    @property
    def words(self) -> list[Word]:
        return self.once(lambda: split_words(self.encoded.sentence, self.marked))

    def once(self, work_out: Callable[[], T]) -> T:
        """Spare the rows that are words of one long text from each repeating the work."""
        if self.reader.last[0] is not self.input or not self.reader.rows.design.word_places:
            self.reader.last = self.input, {}
        known = self.reader.last[1]
        if work_out.__code__ not in known:
            known[work_out.__code__] = work_out()
        return known[work_out.__code__]  # type: ignore[no-any-return]

    def is_empty(self, column: str) -> bool:
        start, end = self._span(column)
        if start == end:
            self.flag("empty_region", column, "is empty, so its value is missing.")
        return start == end

    def listed_words(self) -> Words:
        if place := self.reader.rows.design.word_places.get(self.row):
            return Words([self.encoded.sentence[slice(*self._span(self.column))]], number=place[1])
        words, text = self.words, self.encoded.sentence
        return Words(
            [text[word.start : word.end] for word in words],
            [number for number, word in enumerate(words) if not word.known],
            self.encoded.word_numbers(words),
        )

    def knows_words(self, column: str) -> bool:
        start, end = self._span(column)
        unknown = self.once(lambda: [word for word in self.words if not word.known])
        return not any(word.start < end and word.end > start for word in unknown)

    def refuse(self, column: str, message: str) -> NoReturn:
        self.reader.rows.table.error(column, message, [self.row])
        raise _RowRefusedError

    def flag(self, flag: str, column: str, message: str) -> None:
        self.note(flag)
        self.reader.rows.table.warn(column, message, [self.row])

    def count(self, name: str, value: int) -> None:
        """Have the check warn if this count differs between conditions."""
        self.reader.counts[name][self.row] = value

    def tokens(self, column: str) -> Ids:
        """Return the positions of a region's tokens, unless the model cannot see all of it."""
        span, label = self._span(column), self.card.label
        text, tokens = self.encoded.sentence, self.encoded.tokens_in(span)
        inside = [at for at in self.input.lost if span[0] <= at < span[1]]
        lost = name_characters(text, inside or ([] if tokens else list(range(*span))))
        # After a character that it drops, a tokenizer can give its tokens the wrong places.
        if self.input.lost and tokens and self.ids[tokens[0]] != self.card.tokenizer.mask_id:
            spelled = self.card.tokenizer.spell(self.ids[token] for token in tokens)
            misplaced = unseen_in(text[span[0] : span[1]], spelled).characters
            if not lost and (misplaced or self.encoded.overhangs(span)):
                lost = self.input.lost_names
        if lost:
            self.refuse(
                column,
                f"{label} has no token for {lost}, so it cannot see the "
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
        (start, end), text = self._span(column), self.encoded.sentence
        return not (text[max(start - 1, 0) : start] + text[end : end + 1]).strip()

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

    def note(self, flag: str) -> None:
        if flag not in self.reader.flags[self.row]:
            self.reader.flags[self.row].append(flag)

    def _span(self, column: str) -> Span:
        if column in self.spans:
            return self.spans[column]
        own = self.reader.rows.design.places.get(column, {})
        return own.get(self.row, (0, len(self.encoded.sentence)))
