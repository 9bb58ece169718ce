"""The table's rows as a measure sees them before any model: where its regions lie."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from headwise.human.frequency import bits_of, zipf_of
from headwise.plan.design import Design
from headwise.stimuli.grid import fold
from headwise.stimuli.regions import (
    RegionError,
    find_region,
    tile_regions,
    words_at,
    words_in_place,
)
from headwise.stimuli.table import Table, match_level
from headwise.stimuli.words import Span, split_words
from headwise.study.yaml_text import Key


@dataclass
class Rows:
    """A row whose region cannot be found is reported, and has no span. `key` arguments name the
    measure's key that an error should point to."""

    design: Design
    key: Key
    numbers: list[int]
    spans: dict[str, dict[int, Span]] = field(default_factory=dict)
    wordings: dict[str, dict[int, tuple[str, Span]]] = field(default_factory=dict)
    """By column, the sentence with that column's words put in, and where they stand."""
    labels: dict[int, str] = field(default_factory=dict)

    @property
    def table(self) -> Table:
        return self.design.table

    @property
    def items(self) -> pd.Series[str]:
        return self.design.frame["item"].loc[self.numbers]

    @property
    def sentences(self) -> dict[int, str]:
        return dict(zip(self.numbers, self.design.frame["sentence"].loc[self.numbers], strict=True))

    def error(self, message: str, key: str) -> None:
        self.design.file.error((*self.key, key), message)

    def find(self, name: str, key: str, may_be_empty: bool = False) -> None:
        """Locate a region: by its position, by its place among joined columns, or by the words
        that each row's cell quotes."""
        spans = self.spans[name] = self._located(name, (*self.key, key), ())
        if not may_be_empty:
            empty = [row for row, (start, end) in spans.items() if start == end]
            self.table.error(
                name, 'is empty. Fill it in, or leave the row out with "where".', empty
            )
            self.spans[name] = {row: span for row, span in spans.items() if span[0] < span[1]}

    def _located(self, name: str, key: Key, via: tuple[str, ...]) -> dict[int, Span]:
        sentences, spans = self.sentences, {}
        if name in self.design.file.study.regions:
            return self._counted(name, via)
        if placed := match_level(name, self.design.places):
            return {row: self.design.places[placed][row] for row in self.numbers if sentences[row]}
        for row, cell in self._filled(name, key).items():
            if sentences[row]:
                try:
                    spans[row] = find_region(sentences[row], cell)
                except RegionError as error:
                    self.table.error(name, str(error), [row])
        return spans

    def _counted(self, name: str, via: tuple[str, ...]) -> dict[int, Span]:
        design, key, spans = self.design, ("regions", name), {}
        region, sentences = design.file.study.regions[name], self.sentences
        if name in via or (design.table.has(name) and fold(name) != fold(region.word)):
            fault = "comes after itself" if name in via else "has the name of a column. Rename it"
            design.file.error(key, f"{fault}.")
            return {}
        starts = dict.fromkeys(self.numbers, (0, 0))
        if region.after:
            starts = self._located(region.after, (*key, "after"), (*via, name))
        fixed, least = region.word.isdecimal(), int(region.counted_from)
        cells = dict.fromkeys(starts, region.word) if fixed else self._filled(region.word, key)
        for row in starts.keys() & cells.keys():
            number = cells[row].removesuffix(".0")
            try:
                if not number.isdecimal() or int(number) < least:
                    raise RegionError(
                        f'"{number}" is no word\'s number, counted from {least}. Correct it, or '
                        f'set "counted_from" under regions.{name}.'
                    )
                words = split_words(sentences[row], design.marked.get(row, ()))
                spans[row] = words_at(words, starts[row][1], int(number) + 1 - least, region.words)
            except RegionError as error:
                column = design.file.study.columns.whole if fixed else region.word
                self.table.error(column, f"for {name}, {error}", [row] * bool(sentences[row]))
        return spans

    def tile(self, columns: Sequence[str], key: str) -> None:
        """Locate columns that, joined with spaces, make up the sentence."""
        if set(columns) <= self.design.places.keys():
            for column in columns:
                self.find(column, key, may_be_empty=True)
            return
        self.spans |= {column: {} for column in columns}
        if not all([self.design.require(column, (*self.key, key)) for column in columns]):  # noqa: C419
            return
        cells = (self.table.column(column).loc[self.numbers] for column in columns)
        for (row, sentence), *own in zip(self.sentences.items(), *cells, strict=True):
            try:
                for column, span in zip(columns, tile_regions(sentence, own), strict=True):
                    self.spans[column][row] = span
            except RegionError as error:
                self.table.error(columns[0], str(error), [row])

    def put_in_place(self, column: str, region: str, key: str) -> None:
        """Reword each sentence with a column's words in the place of a region already found."""
        wordings, sentences = self.wordings.setdefault(column, {}), self.sentences
        for row, cell in self._filled(column, (*self.key, key)).items():
            if span := self.spans[region].get(row):
                try:
                    wordings[row] = words_in_place(sentences[row], span, cell)
                except RegionError as error:
                    self.table.error(column, str(error), [row])

    def label_by(self, column: str, key: str) -> pd.Series[str] | None:
        """Have each row's link carry its cell of `column`."""
        if (cells := self.design.cells(column, (*self.key, key))) is None:
            return None
        self.labels = dict(zip(self.numbers, cells.loc[self.numbers], strict=True))
        return cells.loc[self.numbers]

    def label_by_frequency(self) -> None:
        """Have each row's link carry the bits of its sentence's words, each taken on its own."""
        design, sentences = self.design, self.sentences
        spans = {
            row: split_words(text, design.marked.get(row, ())) for row, text in sentences.items()
        }
        words = {row: [sentences[row][w.start : w.end] for w in own] for row, own in spans.items()}
        zipf = zipf_of({word for own in words.values() for word in own}, design.file, self.key)
        self.labels = {
            row: repr(sum(bits_of(w, zipf[w]) for w in own)) for row, own in words.items()
        }

    def _filled(self, column: str, key: Key) -> dict[int, str]:
        if not self.design.require(column, key):
            return {}
        cells = zip(self.numbers, self.table.filled(column, self.numbers), strict=True)
        return {row: cell for row, cell in cells if cell}
