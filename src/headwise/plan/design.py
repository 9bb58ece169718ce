"""Read the table as the study describes it: sentences, items and factors."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import Path

import pandas as pd

from headwise.files import digest
from headwise.plan.layout import expand_versions, split_conditions, wanted_columns
from headwise.plan.texts import read_sentences
from headwise.problems import InputError, suggest
from headwise.selection import RUN_COLUMNS, Where
from headwise.stimuli import korean_control
from headwise.stimuli.grid import Grid, fold
from headwise.stimuli.reading import read_grid
from headwise.stimuli.source import locate
from headwise.stimuli.table import Table, build_table, match_level
from headwise.stimuli.words import UNSPACED, Span
from headwise.study.load import StudyFile
from headwise.study.yaml_text import Key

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
    marked: dict[int, frozenset[Span]] = field(default_factory=dict)
    """The regions of each row that is in a script without spaces."""
    places: dict[str, dict[int, Span]] = field(default_factory=dict)
    """Where the words of the columns stand that were joined into the sentences."""
    word_places: dict[int, tuple[int, int]] = field(default_factory=dict)
    """Where a row is one word: its text, and its number there from 1."""
    contexts: dict[int, str] = field(default_factory=dict)
    fillers: set[int] = field(default_factory=set)
    human_files: list[Path] = field(default_factory=list)

    @property
    def factors(self) -> list[str]:
        return [name for name in self.frame.columns if name not in ("item", "sentence")]

    @cached_property
    def _unspaced_rows(self) -> list[int]:
        sentences = self.frame["sentence"]
        found = {text for text in sentences.unique() if UNSPACED.search(text)}
        return [int(row) for row in self.frame.index[sentences.isin(found)]]

    def mark_words(self, regions: Iterable[Mapping[int, Span]]) -> None:
        for spans in regions:
            for row in filter(spans.__contains__, self._unspaced_rows):
                if spans[row] not in (known := self.marked.get(row, frozenset())):
                    self.marked[row] = known | {spans[row]}

    def shown(self) -> pd.DataFrame:
        """Return the rows for a reader: each with its context, and a row of one word with that."""
        word = self.file.study.columns.word
        frame = self.frame.assign(sentence=self.table.column(word)) if word else self.frame.copy()
        if self.contexts and not word:
            frame.insert(frame.shape[1] - 1, "(context)", frame.index.map(self.contexts).fillna(""))
        # The table may have a row for each participant too.
        has_responses = any(not own.measure for own in self.file.study.analyses.values())
        places = pd.Series(list(map(self.word_places.get, frame.index)), frame.index)
        again = frame.assign(place=places).duplicated() & has_responses
        return frame[~again].reset_index()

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
        used = pd.Series(~self.frame.index.isin(self.fillers), index=self.frame.index)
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
            declared = self.file.study.factors.get(column) or list(cells.unique())
            levels = [*declared, *set(cells.loc[list(self.fillers)]) - {*declared}]
            chosen = [self._level(text, levels, wanted, (*key, column)) for text in wanted]
            sound &= None not in chosen
            keep &= cells.isin(chosen)
        return self.frame.index[keep] if sound else None

    def _level(self, text: str, levels: list[str], wanted: Sequence[str], key: Key) -> str | None:
        level, near = match_level(text, levels), [own for own in levels if fold(own) == fold(text)]
        others = ", ".join(f'"{own}"' for own in near if own not in wanted)
        if level is None and near:
            self.file.error(key, f'"{text}" could be any of {others}. List those that you mean.')
        elif level is None:
            self.file.error(key, f'"{text}" is not a level of {key[-1]}. {suggest(text, levels)}')
        elif len(near) > 1 and others and key[-1] not in self.factors:
            self.file.warn(key, f'"{text}" does not cover {others}. List that too if you mean it.')
        return level

    def covered(self, where: Where, key: Key) -> pd.Index | None:
        """Return a measure's rows. It covers fillers only if it names their column."""
        rows = self.rows_where(where, key)
        names = set(map(fold, where)) & set(map(fold, self.file.study.fillers))
        return rows if rows is None or names else rows.difference(list(self.fillers))


def read_design(file: StudyFile) -> Design:
    study = file.study
    path = locate(study.stimuli, file.path)
    if study.stimuli.generate:
        counts = {str(control): count for control, count in study.stimuli.generate.items()}
        grid = korean_control.generate(path, counts, file.findings)
    else:
        grid = read_grid(path, study.stimuli, wanted_columns(study))
    return design_from_grid(file, grid, path)


def design_from_grid(file: StudyFile, grid: Grid, path: Path) -> Design:
    study, columns = file.study, file.study.columns
    texts = [*columns.parts, *filter(None, [columns.context])]
    table = build_table(grid, str(path), wanted_columns(study), file.findings, texts)
    table = expand_versions(file, table.only(study.stimuli.where) if study.stimuli.where else table)
    index = pd.RangeIndex(1, len(table.raw) + 1, name="row")
    design = Design(file, table, path, pd.DataFrame(index=index))
    if study.fillers and (fillers := design.rows_where(study.fillers, ("fillers",))) is not None:
        design.fillers = set(fillers)
    split_conditions(file, table, design.fillers)
    design.frame["item"] = _items(design)
    design.reserve(RESERVED)
    for name, levels in study.factors.items():
        if name not in RESERVED and design.require(name, ("factors", name)):
            design.frame[name] = table.levels(name, levels)
            if absent := [level for level in levels if not (design.frame[name] == level).any()]:
                file.warn(("factors", name), f"no row has the level {', '.join(absent)}.")
    found = [
        design.require(name, ("columns", key))
        for name in texts
        for key in [
            "context" if name == columns.context else "word" if columns.word else "sentence"
        ]
    ]
    if not all(found):
        raise InputError(file.findings.errors)
    design.frame["sentence"] = read_sentences(design)
    return design


def _items(design: Design) -> pd.Series:
    table, index, parts = design.table, design.frame.index, []
    numbered = pd.Series(table.origins or index, index).astype(str)
    for column in design.file.study.columns.item:
        is_row = column == "row" and not table.has(column)
        if is_row or not design.require(column, ("columns", "item")):
            parts.append(numbered)
            continue
        items = table.column(column)
        table.filled(column, list(index.difference(list(design.fillers))))
        alike = items.map(lambda item: re.sub(r"^0+(?=\d)|\.0$", "", item.casefold()))
        spellings = items.groupby(alike).transform("nunique")
        advice = "these items differ only in letter case or zeros, and count as different items."
        table.warn(column, advice, items.index[spellings > 1])
        dates = items.str.fullmatch(r"\d\d?-(Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)")
        table.warn(column, "looks like a date that a spreadsheet made. Retype it.", index[dates])
        parts.append(items)
    items = reduce(lambda first, second: first + ":" + second, parts)
    # Fillers are often numbered on their own, or not at all.
    is_filler = index.isin(design.fillers)
    own = is_filler & (items.isin({"", *items[~is_filler]}))
    return items.mask(own, "filler " + items.mask(items == "", "row " + numbered))
