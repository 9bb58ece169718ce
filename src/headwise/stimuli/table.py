"""The stimulus table: text cells, each traceable to its spreadsheet row."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from headwise.problems import Findings, refusal, suggest
from headwise.stimuli.grid import Grid, fold, tidy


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
    faults: dict[tuple[int, int], str] = field(default_factory=dict)
    _columns: dict[int, pd.Series] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [name for name in self.header if name]

    def error(self, column: str, message: str, rows: Iterable[int]) -> None:
        if lines := [self.lines[row - 1] for row in rows]:
            self.findings.error(self.file, f'column "{column}"', message, lines)

    def warn(self, column: str, message: str, rows: Iterable[int]) -> None:
        if lines := [self.lines[row - 1] for row in rows]:
            self.findings.warn(self.file, f'column "{column}"', message, lines)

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
            self._columns[position] = self.raw_column(name).map(tidy).astype(object)
            for (row, column), fault in self.faults.items():
                if column == position:
                    self.error(name, fault, [row])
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
        cells = self.filled(name, rows)
        for cell in cells.unique():
            if cell and match_level(cell, declared) is None:
                message = f'"{cell}" is not a level of {name}. {suggest(cell, declared)}'
                self.error(name, message, cells.index[cells == cell])

    def numbers(self, name: str, rows: Sequence[int], decimal: str | None) -> pd.Series:
        cells = self.filled(name, rows).str.replace("−", "-")
        mark = decimal or self._decimal_mark(name, cells)
        point, thousands = (",", ".") if mark == "comma" else (".", ",")
        grouped = rf"[+-]?[1-9]\d{{0,2}}(?:[{thousands} ]\d{{3}})+(?:[{point}]\d*)?"
        plain = rf"[+-]?(?:\d+[{point}]?\d*|[{point}]\d+)(?:[eE][+-]?\d{{1,2}})?"
        valid = cells.str.fullmatch(f"(?:{grouped}|{plain})").astype(bool)
        faulty = cells[~valid & (cells != "")]
        for row, cell in zip(faulty.index, faulty, strict=True):
            advice = 'Correct it, or leave the row out with "where".'
            self.error(name, f'"{cell}" is not a number with a decimal {mark}. {advice}', [row])
        digits = cells[valid].str.replace(f"[{thousands} ]", "", regex=True).str.replace(point, ".")
        return digits.map(float).astype(float).reindex(cells.index)

    def _decimal_mark(self, name: str, cells: pd.Series) -> str:
        marked = cells[cells.str.contains("[.,]")]
        doubtful = marked.str.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}").astype(bool)
        for cell in marked[~doubtful]:
            last = re.findall("[.,]", cell)[-1]
            return "comma" if (last == ",") == (cell.count(last) == 1) else "point"
        # 1.234 is a decimal, except in the semicolon files of countries that group with points.
        if len(marked) and (self.delimiter == "semicolon" or marked.str.contains(",").any()):
            self.error(
                name,
                f'"{marked.iloc[0]}" could hold a decimal mark or a thousands separator. Set '
                '"decimal: comma" or "decimal: point" under "stimuli".',
                marked.index[:1],
            )
        return "point"


def looks_numeric(cells: pd.Series) -> bool:
    return bool(cells.str.fullmatch(r"[+\-−]?[\d., ]*\d(?:[eE][+-]?\d+)?").mean() > 0.5)


def match_level(text: str, levels: Collection[str]) -> str | None:
    """Return the level that `text` spells, forgiving letter case where that leaves no doubt."""
    if text in levels:
        return text
    near = [level for level in levels if fold(level) == fold(text)]
    return near[0] if len(near) == 1 else None


def build_table(grid: Grid, file: str, wanted: Collection[str], findings: Findings) -> Table:
    start, _ = grid.header(wanted)
    header = [tidy(cell) for cell in grid.rows[start]] if grid.rows else []
    named = [position for position, name in enumerate(header) if name]
    raw, lines = [], []
    for line, row in enumerate(grid.rows[start + 1 :], start + 1 + grid.first_line):
        cells = row + [""] * (len(header) - len(row))
        if not any(cells[position].strip() for position in named):
            continue
        if grid.delimiter and any(cell.strip() for cell in cells[named[-1] + 1 :]):
            findings.error(
                file,
                "",
                f"has more cells than the header. Put quotes around a cell that holds a "
                f"{grid.delimiter}, or give the last column a name.",
                [line],
            )
        raw.append(cells)
        lines.append(line)
    if not raw:
        raise refusal(file, "", "has no rows of stimuli. It needs a header and a row per sentence.")
    if grid.guess:
        findings.warn(file, "", grid.guess)
    row_at = {line - 1: row for row, line in enumerate(lines, 1)} if grid.faults else {}
    faults = {(row_at[i], column): why for (i, column), why in grid.faults.items() if i in row_at}
    return Table(file, grid.read_as, header, raw, lines, findings, grid.delimiter, faults)
