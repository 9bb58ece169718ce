"""A table file's cells as text, and its header."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

from headwise.problems import refusal

MAX_BYTES = 500_000_000
MAX_ROWS = 1_000_000
HEADER_WITHIN_ROWS = 200

Cell = tuple[int, int]
"""A line and a column's index."""


@dataclass
class Grid:
    rows: list[list[str]]
    read_as: str
    delimiter: str = ""
    lines: list[int] = field(default_factory=list)
    """The number by which messages name each row. By default they count from 1."""
    warnings: list[tuple[str, list[int]]] = field(default_factory=list)
    """What had to be guessed, and the lines that it concerns."""
    faults: dict[Cell, str] = field(default_factory=dict)
    """Cells without a usable value."""
    doubts: dict[Cell, str] = field(default_factory=dict)

    def add(self, line: int, row: list[str], file: str) -> None:
        """Empty rows are not kept, and so do not count."""
        if "".join(row).strip():
            self.rows.append(row)
            self.lines.append(line)
            if len(self.rows) > MAX_ROWS + HEADER_WITHIN_ROWS:
                raise refusal(file, "", f"is over the limit of {MAX_ROWS:,} rows. Split the study.")

    def header(self, wanted: Collection[str]) -> tuple[int, int]:
        """Return the header's index and score: the wanted names in it, or else its width."""
        top = self.rows[:HEADER_WITHIN_ROWS] or [[]]
        names = {fold(name) for name in wanted}
        scores = [len(names & {fold(cell) for cell in row}) for row in top]
        if any(scores):
            return scores.index(max(scores)), max(scores)
        widths = [len({cell for cell in row if cell.strip()}) for row in top]
        # Of the last rows, since any number of notes can come first.
        last = sorted(filter(None, widths[-max(len(widths) // 10, 3) :])) or [0]
        usual = last[len(last) // 2]
        index = next(i for i, width in enumerate(widths) if width >= 0.6 * usual)
        return index, 0 if wanted else widths[index]


def tidy(text: str) -> str:
    """Compose Unicode and collapse whitespace. Letter case and punctuation are left alone."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """Not casefold, which would make one word of Maße and Masse."""
    return tidy(text).lower()


def cell_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet shows
    return str(value)
