"""The stimulus table: text cells, each traceable to its spreadsheet row."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TypeVar

import pandas as pd

from headwise.problems import Findings, refusal, suggest
from headwise.stimuli.grid import Cell, Grid, fold, tidy

MISSING = ("", "NA", "N/A", "NaN", "nan", "n/a", "#N/A")
_NUMBER = r"[+\-−]?[\d., ]*\d(?:[eE][+-]?\d+)?"

T = TypeVar("T")


@dataclass
class Table:
    file: str
    read_as: str
    header: list[str]
    raw: list[list[str]]
    lines: list[int]
    """The spreadsheet row of each data row; data rows count from 1."""
    findings: Findings
    delimiter: str = ""
    faults: dict[Cell, str] = field(default_factory=dict)
    doubts: dict[Cell, str] = field(default_factory=dict)
    origins: list[int] = field(default_factory=list)
    """The file's data row of each row, where one gives several."""
    reported: set[int] = field(default_factory=set)
    """Rows whose lack of levels has been reported."""
    _sources: dict[str, list[str]] = field(default_factory=dict)
    _columns: dict[int, pd.Series] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [name for name in self.header if name]

    def error(self, column: str, message: str, rows: Iterable[int]) -> None:
        for place, lines in self._places(column, rows).items():
            self.findings.error(self.file, place, message, lines)

    def warn(self, column: str, message: str, rows: Iterable[int]) -> None:
        for place, lines in self._places(column, rows).items():
            self.findings.warn(self.file, place, message, lines)

    def _places(self, column: str, rows: Iterable[int]) -> dict[str, list[int]]:
        """A column that the study adds is named by the file's own that it comes from."""
        places: dict[str, list[int]] = {}
        for row in rows:
            name = self._sources[column][row - 1] if column in self._sources else column
            places.setdefault(f'column "{name}"', []).append(self.lines[row - 1])
        return places

    def repeated(self, times: int) -> "Table":
        def each(values: Iterable[T]) -> list[T]:
            return [value for value in values for _ in range(times)]

        return replace(
            self,
            header=list(self.header),
            raw=list(map(list, each(self.raw))),
            lines=each(self.lines),
            origins=each(self.origins or range(1, len(self.raw) + 1)),
            _sources={name: each(own) for name, own in self._sources.items()},
            _columns={},
        )

    def only(self, where: Mapping[str, Sequence[str]]) -> "Table":
        """Return the rows that a source's `where` asks for."""
        keep = pd.Series(True, pd.RangeIndex(1, len(self.raw) + 1))
        for name, wanted in where.items():
            if not self.has(name):
                raise refusal(self.file, "", f'"where" cannot be met: {self.lacks(name)}')
            keep &= self.having(name, wanted)
        self.findings.raise_errors()
        if not keep.any():
            raise refusal(self.file, "", 'no row meets all the conditions of "where". Loosen them.')
        raw, lines = list(compress(self.raw, keep)), list(compress(self.lines, keep))
        return replace(self, raw=raw, lines=lines, _columns={})

    def having(self, name: str, wanted: Sequence[str]) -> pd.Series:
        """Mark the rows with one of these values, each of which must occur."""
        cells = self.column(name)
        levels = list(cells.unique())
        for text in (text for text in wanted if match_level(text, levels) is None):
            message = f'no row has "{text}", which the study names. {suggest(text, levels[:200])}'
            self.findings.error(self.file, f'column "{name}"', message)
        return cells.isin([match_level(text, levels) for text in wanted])

    def put(self, name: str, cells: Sequence[str], sources: list[str] | None = None) -> None:
        """Add a column, which hides any of that name."""
        for position in self._positions(name):
            self.header[position] = ""
        for row, cell in zip(self.raw, cells, strict=True):
            row[len(self.header) :] = [cell]
        self.header.append(name)
        self._sources |= {name: sources} if sources else {}

    def _positions(self, name: str) -> list[int]:
        exact = [i for i, heading in enumerate(self.header) if heading == tidy(name)]
        return exact or [i for i, heading in enumerate(self.header) if fold(heading) == fold(name)]

    def has(self, name: str) -> bool:
        return bool(self._positions(name))

    def lacks(self, name: str) -> str:
        return f'{self.file} has no column "{name}". {suggest(name, self.names)}'

    def raw_column(self, name: str) -> pd.Series:
        position = self._positions(name)[0]
        index = pd.RangeIndex(1, len(self.raw) + 1, name="row")
        return pd.Series([row[position] for row in self.raw], index=index, dtype=object)

    def column(self, name: str) -> pd.Series:
        """Return the tidied cells of a column that exists, indexed by data row."""
        position, *others = self._positions(name)
        if others:
            self.findings.error(self.file, "header", f'two columns are "{name}". Rename one.')
        if position not in self._columns:
            self._columns[position] = by_cell(self.raw_column(name), tidy).astype(object)
            for cells, say in (
                (self.faults, self.findings.error),
                (self.doubts, self.findings.warn),
            ):
                for (line, column), text in cells.items():
                    if column == position:
                        say(self.file, f'column "{name}"', text, [line])
        return self._columns[position]

    def filled(self, name: str, rows: Sequence[int] | None = None) -> pd.Series:
        """Return the column's cells in `rows`, with an error for each empty one."""
        cells = self.column(name) if rows is None else self.column(name).loc[list(rows)]
        advice = 'is empty. Fill it in, delete the row, or leave it out with "where".'
        self.error(name, advice, cells.index[cells == ""])
        return cells

    def levels(self, name: str, declared: Sequence[str]) -> pd.Series:
        """Return the column with each cell that names a declared level spelled as that level."""
        cells = self.column(name)
        return cells.map({cell: match_level(cell, declared) or cell for cell in cells.unique()})

    def check_levels(self, name: str, declared: Sequence[str], rows: Sequence[int]) -> None:
        cells = self.filled(name, [row for row in rows if row not in self.reported])
        spellings = set(cells.unique())
        for cell in cells.unique():
            if cell and match_level(cell, declared) is None:
                message = f'"{cell}" is not a level of {name}. {suggest(cell, declared)}'
                self.error(name, message, cells.index[cells == cell])
            elif (level := match_level(cell, declared)) != cell and level in spellings:
                message = f'"{cell}" was read as "{level}". If it is another level, list it too.'
                self.warn(name, message, cells.index[cells == cell])

    def numbers(self, name: str, rows: Sequence[int], decimal: str | None) -> pd.Series:
        """An empty cell, or NA, is missing."""
        column, mark = self.column(name).loc[list(rows)], decimal or self._decimal_mark(name)
        distinct = column[~column.isin(MISSING)].unique()
        cells = pd.Series(distinct, distinct, dtype=object).str.replace("−", "-")
        point, thousands = (",", ".") if mark == "comma" else (".", ",")
        grouped = rf"[+-]?[1-9]\d{{0,2}}(?:[{thousands} ]\d{{3}})+(?:[{point}]\d*)?"
        plain = rf"[+-]?(?:\d+[{point}]?\d*|[{point}]\d+)(?:[eE][+-]?\d{{1,2}})?"
        valid = cells.str.fullmatch(f"(?:{grouped}|{plain})").astype(bool)
        faulty = column[column.isin(cells.index[~valid])]
        for row, cell in zip(faulty.index, faulty, strict=True):
            advice = 'Correct it, or leave the row out with "where".'
            self.error(name, f'"{cell}" is not a number with a decimal {mark}. {advice}', [row])
        digits = cells[valid].str.replace(f"[{thousands} ]", "", regex=True).str.replace(point, ".")
        return column.map(digits.map(float)).astype(float)

    def _decimal_mark(self, name: str) -> str:
        """It is judged by the whole column, so that no choice of rows changes a number."""
        cells = self.column(name).drop_duplicates()
        marked = cells[cells.str.contains("[.,]") & cells.str.fullmatch(_NUMBER)]
        if marked.empty or (mark := _evident_mark(marked)):
            return "point" if marked.empty else mark
        others = (self.raw_column(own).drop_duplicates().str.strip() for own in self.names)
        commas = any(looks_numeric(own) and _evident_mark(own) == "comma" for own in others)
        # 1.234 is a decimal, except in the files of countries that group with points.
        if commas or self.delimiter == "semicolon" or marked.str.contains(",").any():
            self.error(
                name,
                f'"{marked.iloc[0]}" could hold a decimal mark or a thousands separator. Set '
                '"decimal: comma" or "decimal: point" beside the file\'s name in the study.',
                marked.index[:1],
            )
        return "point"


def _evident_mark(cells: pd.Series) -> str:
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if marks and not re.fullmatch(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}", cell):
            return "comma" if (marks[-1] == ",") == (marks.count(marks[-1]) == 1) else "point"
    return ""


def looks_numeric(cells: pd.Series) -> bool:
    present = cells[~cells.isin(MISSING)]
    return bool(
        len(present) and by_cell(present, re.compile(_NUMBER).fullmatch).notna().mean() > 0.5
    )


def by_cell(cells: pd.Series, function: Callable[[str], object]) -> pd.Series:
    """Call the function once for each distinct cell, of which a table of trials has few."""
    return cells.map({cell: function(cell) for cell in cells.unique()})


def match_level(text: str, levels: Collection[str]) -> str | None:
    """Return the level that `text` spells, forgiving letter case where that leaves no doubt."""
    if text in levels:
        return text
    near = [level for level in levels if fold(level) == fold(text)]
    return near[0] if len(near) == 1 else None


def build_table(
    grid: Grid, file: str, wanted: Collection[str], findings: Findings, texts: Collection[str] = ()
) -> Table:
    """`texts` are the columns in which a delimiter may have been typed without quotes."""
    start, _ = grid.header(wanted)
    header = [tidy(cell) for cell in grid.rows[start]] if grid.rows else []
    named = [position for position, name in enumerate(header) if name]
    is_text = named and fold(header[named[-1]]) in map(fold, texts)
    width, raw, lines = named[-1] + 1 if is_text else len(header), [], []
    numbers = grid.lines or range(1, len(grid.rows) + 1)
    for line, row in zip(numbers[start + 1 :], grid.rows[start + 1 :], strict=True):
        cells = row if len(row) >= len(header) else row + [""] * (len(header) - len(row))
        if not any(cells[position].strip() for position in named):
            continue
        if grid.delimiter and "".join(cells[width:]).strip():
            findings.error(
                file,
                "",
                f"has more cells than the header has names. Put quotes around a cell that holds a "
                f"{grid.delimiter}, or name every column (in R, add row.names = FALSE).",
                [line],
            )
        raw.append(cells if len(cells) == len(header) else cells[: len(header)])
        lines.append(line)
    if not raw:
        raise refusal(file, "", "has no rows. It needs a header, and rows below it.")
    for message, concerned in grid.warnings:
        findings.warn(file, "", message, concerned)
    used = set(lines) if grid.faults or grid.doubts else ()
    faults, doubts = (
        {cell: text for cell, text in own.items() if cell[0] in used}
        for own in (grid.faults, grid.doubts)
    )
    return Table(file, grid.read_as, header, raw, lines, findings, grid.delimiter, faults, doubts)
