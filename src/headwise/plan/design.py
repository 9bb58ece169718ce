"""Read the table as the study describes it: sentences, items and factors."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from headwise.files import digest
from headwise.problems import InputError, suggest
from headwise.selection import RUN_COLUMNS
from headwise.stimuli import korean_control
from headwise.stimuli.grid import Grid, fold, read_grid
from headwise.stimuli.source import locate
from headwise.stimuli.table import Table, build_table, match_level
from headwise.stimuli.words import UNSPACED, Span, invisible_characters, name_character
from headwise.study.load import StudyFile
from headwise.study.schema import Study
from headwise.study.yaml_text import Key

MAX_SENTENCE_CHARACTERS = 10_000
RESERVED = (
    *("row", "item", "sentence", "value", "flags", "layer", "head", "to_first", "to_second"),
    *("word", "word_number", "word_pieces", "in_region", "n", "mean", "se"),
    *RUN_COLUMNS,
)


@dataclass
class Design:
    file: StudyFile
    table: Table
    path: Path
    frame: pd.DataFrame
    """`item`, `sentence` and the factors, indexed by `row`."""
    flags: dict[int, list[str]] = field(default_factory=dict)
    inputs: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The tables that jobs will read, by path."""
    marked: dict[int, set[Span]] = field(default_factory=dict)
    """The regions of each row that is in a script without spaces."""

    @property
    def factors(self) -> list[str]:
        return [name for name in self.frame.columns if name not in ("item", "sentence")]

    @cached_property
    def _unspaced_rows(self) -> list[int]:
        return [int(row) for row in self.frame.index[self.frame["sentence"].map(_is_unspaced)]]

    def mark_words(self, regions: Iterable[Mapping[int, Span]]) -> None:
        for spans in regions:
            for row in filter(spans.__contains__, self._unspaced_rows):
                self.marked.setdefault(row, set()).add(spans[row])

    def store(self, kind: str, frame: pd.DataFrame) -> str:
        """Name a job's input after its content, so that a job reruns just when that changes."""
        content = [[name, frame[name].tolist()] for name in frame.columns]
        path = f"inputs/{kind}-{digest(content)}.parquet"
        self.inputs[path] = frame
        return path

    def reserve(self, columns: Iterable[str]) -> None:
        """Refuse a factor that has the name of a column that this study's results add."""
        for name in set(columns) & set(self.file.study.factors):
            self.file.error(
                ("factors", name),
                f'"{name}" is a column of the results. Write "{name.capitalize()}" in the study; '
                "the table's header can stay.",
            )

    def require(self, column: str, key: Key) -> bool:
        if not (found := self.table.has(column)):
            self.file.error(key, self.table.lacks(column))
        return found

    def cells(self, column: str, key: Key) -> pd.Series | None:
        """Return a column by any name that a study may use for it."""
        if column in self.frame:
            return self.frame[column]
        if column == "row":
            return self.frame.index.to_series().astype(str)
        return self.table.column(column) if self.require(column, key) else None

    def check_levels(self, where: Mapping[str, Sequence[str]]) -> None:
        """Report the factor cells that are no level, but in rows that `where` leaves out, such
        as fillers. A faulty cell cannot be what leaves its row out: it may be a typing slip."""
        used = pd.Series(True, index=self.frame.index)
        for column, wanted in where.items():
            if column in self.factors:
                levels = self.file.study.factors[column]
                others = set(levels) - {match_level(text, levels) for text in wanted}
                used &= ~self.frame[column].isin(others)
            elif column not in RUN_COLUMNS and self.table.has(column):
                used &= self.table.column(column).map(fold).isin([fold(text) for text in wanted])
        for name in self.factors:
            self.table.check_levels(name, self.file.study.factors[name], list(used.index[used]))

    def rows_where(self, where: Mapping[str, Sequence[str]], key: Key) -> pd.Index | None:
        """Return the rows that pass the conditions on table columns, or None after an error."""
        keep, sound = pd.Series(True, index=self.frame.index), True
        for column, wanted in where.items():
            if column in RUN_COLUMNS:
                continue
            cells = self.cells(column, (*key, column))
            if cells is None:
                sound = False
                continue
            levels = self.file.study.factors.get(column) or list(cells.unique())
            chosen = []
            for text in wanted:
                if column in self.factors:
                    found = [level for level in levels if level == match_level(text, levels)]
                else:
                    found = [level for level in levels if fold(level) == fold(text)]
                if not found:
                    sound = False
                    message = f'"{text}" is not a level of {column}. {suggest(text, levels)}'
                    self.file.error((*key, column), message)
                chosen += found
            keep &= cells.isin(chosen)
        return self.frame.index[keep] if sound else None


def _is_unspaced(text: str) -> bool:
    return bool(UNSPACED.search(text))


def read_design(file: StudyFile) -> Design:
    study = file.study
    path = locate(study.stimuli, file.path)
    if study.stimuli.generate:
        counts = {str(control): count for control, count in study.stimuli.generate.items()}
        grid = korean_control.generate(path, counts, file.findings)
    else:
        grid = read_grid(path, study.stimuli, _wanted_columns(study))
    return design_from_grid(file, grid, path)


def _wanted_columns(study: Study) -> list[str]:
    return [study.columns.sentence, study.columns.item, *study.factors]


def design_from_grid(file: StudyFile, grid: Grid, path: Path) -> Design:
    study = file.study
    table = build_table(grid, str(path), _wanted_columns(study), file.findings)
    index = pd.RangeIndex(1, len(table.raw) + 1, name="row")
    design = Design(file, table, path, pd.DataFrame(index=index))
    design.frame["item"] = _items(design)
    design.reserve(RESERVED)
    for name, levels in study.factors.items():
        if name not in RESERVED and design.require(name, ("factors", name)):
            design.frame[name] = table.levels(name, levels)
            if absent := [level for level in levels if not (design.frame[name] == level).any()]:
                file.warn(("factors", name), f"no row has the level {', '.join(absent)}.")
    if not design.require(study.columns.sentence, ("columns", "sentence")):
        raise InputError(file.findings.errors)
    design.frame["sentence"] = _sentences(design)
    return design


def _items(design: Design) -> pd.Series:
    column = design.file.study.columns.item
    numbered = design.frame.index.to_series().astype(str)
    if column == "row" and not design.table.has(column):
        return numbered
    if not design.require(column, ("columns", "item")):
        return numbered
    items = design.table.filled(column)
    alike = items.map(lambda item: re.sub(r"^0+(?=\d)|\.0$", "", item.casefold()))
    spellings = items.groupby(alike).transform("nunique")
    advice = "these items differ only in letter case or zeros, and count as different items."
    design.table.warn(column, advice, items.index[spellings > 1])
    return items


def _sentences(design: Design) -> pd.Series:
    table, column = design.table, design.file.study.columns.sentence
    sentences, raw = table.filled(column), table.raw_column(column)
    too_long = sentences.map(len) > MAX_SENTENCE_CHARACTERS
    limit = f"is over the limit of {MAX_SENTENCE_CHARACTERS:,} characters. Shorten it."
    table.error(column, limit, sentences.index[too_long])
    spaced = raw.map(lambda text: " ".join(text.split()))
    doubts = {
        "whitespace": (spaced != raw, "stray whitespace was collapsed to single spaces."),
        "recomposed": (spaced != sentences, "decomposed Unicode was composed (NFC)."),
        "curly_quote": (
            sentences.map(lambda text: bool(re.search("[‘’“”]", text))),
            "has a curly apostrophe or quotation mark, which was kept. Models can find it far "
            "more surprising than a straight one; replace it unless you mean it.",
        ),
        "garbled": (
            sentences.map(lambda text: bool(re.search("â€|Ã[\x80-\xbf]|\ufffd", text))),
            "looks garbled by an earlier wrong decoding. Retype the odd characters.",
        ),
    }
    for flag, (affected, message) in doubts.items():
        rows = sentences.index[affected.astype(bool)]
        table.warn(column, message, rows)
        for row in rows:
            design.flags.setdefault(row, []).append(flag)
    for row, characters in zip(sentences.index, map(invisible_characters, sentences), strict=True):
        for char in set(characters):
            message = "which cannot be seen, but can change a model's tokens. Retype the words."
            table.warn(column, f"has {name_character(char)}, {message}", [row])
        if characters:
            design.flags.setdefault(row, []).append("invisible")
    return sentences.mask(too_long, "")
