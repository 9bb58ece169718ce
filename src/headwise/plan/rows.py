"""The table's rows as a measure sees them before any model: where its regions lie."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from headwise.plan.design import Design
from headwise.stimuli.regions import RegionError, find_region, tile_regions, words_in_place
from headwise.stimuli.table import Table
from headwise.stimuli.words import Span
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

    def find(self, column: str, key: str) -> None:
        """Locate the words that each row's cell quotes."""
        spans, sentences = self.spans.setdefault(column, {}), self.sentences
        for row, cell in self._filled(column, key).items():
            if sentences[row]:
                try:
                    spans[row] = find_region(sentences[row], cell)
                except RegionError as error:
                    self.table.error(column, str(error), [row])

    def tile(self, columns: Sequence[str], key: str) -> None:
        """Locate columns that, joined with spaces, make up the sentence."""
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
        for row, cell in self._filled(column, key).items():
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

    def _filled(self, column: str, key: str) -> dict[int, str]:
        if not self.design.require(column, (*self.key, key)):
            return {}
        cells = zip(self.numbers, self.table.filled(column, self.numbers), strict=True)
        return {row: cell for row, cell in cells if cell}
