"""Read a csv, tsv or xlsx file into rows of text, and find its header."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from headwise.problems import refusal
from headwise.stimuli.encodings import decode
from headwise.study.schema import Source

MAX_BYTES = 500_000_000
MAX_ROWS = 1_000_000
HEADER_WITHIN_ROWS = 50
DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ","}


@dataclass
class Grid:
    rows: list[list[str]]
    read_as: str
    delimiter: str = ""
    guess: str = ""
    """A warning, where the encoding had to be guessed."""
    first_line: int = 1
    """The number by which messages name the first row."""
    faults: dict[tuple[int, int], str] = field(default_factory=dict)
    """Cells without a usable value, by row and column index."""

    def header(self, wanted: Collection[str]) -> tuple[int, int]:
        """Return the header's index and score: the wanted names in it, or else its width."""
        top = self.rows[:HEADER_WITHIN_ROWS] or [[]]
        names = {fold(name) for name in wanted}
        scores = [len(names & {fold(cell) for cell in row}) for row in top]
        if any(scores):
            return scores.index(max(scores)), max(scores)
        widths = [len({cell for cell in row if cell.strip()}) for row in top]
        usual = sorted(width for width in widths if width)[sum(map(bool, widths)) // 2 :][:1] or [0]
        index = next(i for i, width in enumerate(widths) if width >= 0.6 * usual[0])
        return index, 0 if wanted else widths[index]


def tidy(text: str) -> str:
    """Compose Unicode and collapse whitespace. Letter case and punctuation are left alone."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    return tidy(text).casefold()


def read_grid(path: Path, source: Source, wanted: Collection[str]) -> Grid:
    """Read the file. The `wanted` column names settle the sheet and the delimiter."""
    if path.stat().st_size > MAX_BYTES:
        raise refusal(str(path), "", f"is over the limit of {MAX_BYTES:,} bytes. Split the study.")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise refusal(str(path), "", f"cannot be read ({error.strerror}).") from None
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise refusal(str(path), "", "is an old or encrypted workbook. Save it as .xlsx or .csv.")
    if data.startswith(b"PK\x03\x04") or path.suffix.lower() == ".xlsx":
        return _read_workbook(data, str(path), source, wanted)
    return _read_text(data, str(path), source, wanted)


def _limit_rows(count: int, file: str) -> None:
    if count > MAX_ROWS + HEADER_WITHIN_ROWS:
        raise refusal(file, "", f"is over the limit of {MAX_ROWS:,} rows. Split the study.")


def _read_text(data: bytes, file: str, source: Source, wanted: Collection[str]) -> Grid:
    try:
        text, encoding = (
            (data.decode(source.encoding), source.encoding) if source.encoding else decode(data)
        )
    except (UnicodeError, LookupError) as error:
        raise refusal(
            file,
            "",
            f"cannot be decoded ({error}). Save it as UTF-8, or name its encoding in the study: "
            "stimuli: {file: …, encoding: cp1252} (or cp949, mac_roman, …).",
        ) from None
    text = re.sub(r"\r\r?\n?", "\n", text.removeprefix("\ufeff")).rstrip("\x1a")
    text = re.sub(r'\A"?sep=[,;\t]"?\n', "\n", text)
    _limit_rows(text.count("\n"), file)
    top = "\n".join(text.split("\n", HEADER_WITHIN_ROWS)[:HEADER_WITHIN_ROWS])

    def score(name: str) -> int:
        lines = (re.split(DELIMITERS[name], line.replace('"', "")) for line in top.split("\n"))
        return Grid(list(lines), "").header(wanted)[1]

    likeliest = max(DELIMITERS, key=lambda name: (score(name), name == "comma"))
    name = source.delimiter or likeliest
    grid = Grid(_split(text, DELIMITERS[name], file), f"{name}-separated, {encoding}", name)
    if not source.encoding and not encoding.startswith("utf"):
        seen = " ".join(list(dict.fromkeys(re.findall(r"[^\x00-\x7f]", text)))[:12])
        grid.guess = (
            f"is not Unicode and was read as {encoding}, which gives the characters {seen}. If "
            'they are wrong, set "encoding" under "stimuli".'
        )
    return grid


def _split(text: str, delimiter: str, file: str) -> list[list[str]]:
    # Spaces between a closing quote and the delimiter are typing, not data.
    padded = re.compile(f'((?:^|{delimiter}) *"(?:[^"\n]|"")*") +(?={delimiter}|$)', re.MULTILINE)
    source = padded.sub(r"\1", text) if '" ' in text else text
    rows: list[list[str]] = []
    try:
        for row in csv.reader(
            io.StringIO(source), delimiter=delimiter, strict=True, skipinitialspace=True
        ):
            if any(re.search(f"\n.*{delimiter}.*{delimiter}", cell) for cell in row):
                raise csv.Error("a quotation mark opens a cell that swallows the next row")
            rows.append(row)
    except csv.Error as error:
        if delimiter == "\t":  # plain TSV has no quoting, so its quotation marks are text
            return [line.split("\t") for line in text.split("\n")]
        raise refusal(
            file,
            f"row {len(rows) + 1}",
            f"cannot be split into cells ({error}). Put a cell that holds quotation marks in "
            'quotes and double the inner ones ("a ""b"" c"), or save the table as .xlsx.',
        ) from None
    return rows


def _read_workbook(data: bytes, file: str, source: Source, wanted: Collection[str]) -> Grid:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise OSError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
            has_formulas = any(
                re.search(rb"<(\w+:)?f[ >]", archive.read(name))
                for name in archive.namelist()
                if "worksheets/" in name
            )
            warnings.simplefilter("ignore")  # openpyxl warns of styles that it cannot keep
            values = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
            formulas = openpyxl.load_workbook(io.BytesIO(data)) if has_formulas else values
    except Exception as error:  # openpyxl passes on whatever its XML parser raises
        message = f"cannot be read as a workbook ({error}). Save it again as .xlsx or .csv."
        raise refusal(file, "", message) from None
    sheets = {sheet.title: sheet for sheet in values.worksheets}
    if source.sheet:
        names = [name for name in sheets if fold(name) == fold(source.sheet)]
    else:
        names = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
    grids = {name: _read_sheet(sheets[name], formulas[name], file) for name in names}
    scores = {name: grid.header(wanted)[1] for name, grid in grids.items()}
    best = [name for name in names if scores[name] == max(scores.values())]
    if len(best) == 1 or (best and not scores[best[0]]):
        return grids[best[0]]
    problem = "several sheets could hold the stimuli" if best else f'no sheet is "{source.sheet}"'
    raise refusal(
        file,
        "",
        f"{problem}. Name one of {', '.join(best or sheets)} in the study: "
        "stimuli: {file: …, sheet: NAME}.",
    )


def _read_sheet(sheet: Any, formulas: Any, file: str) -> Grid:
    # Only the stored cells: formatting a whole column makes a sheet a million rows long.
    cells = {
        (row - 1, column - 1): cell
        for (row, column), cell in sheet._cells.items()
        if cell.value is not None
    }
    height = max((row for row, _ in cells), default=-1) + 1
    _limit_rows(height, file)
    width = max((column for _, column in cells), default=-1) + 1
    grid = Grid([[""] * width for _ in range(height)], f'sheet "{sheet.title}"')
    for (row, column), cell in cells.items():
        grid.rows[row][column] = cell_text(cell.value)
        if cell.data_type == "e":
            grid.faults[row, column] = f"holds the spreadsheet error {cell.value}. Mend the cell."
    for (row, column), cell in formulas._cells.items():
        saved = sheet._cells[row, column]
        if cell.data_type == "f" and saved.value is None and saved.data_type != "str":
            grid.faults[row - 1, column - 1] = (
                "holds a formula with no saved result. Open and save the workbook in a "
                "spreadsheet program, or store the cell as text."
            )
    for merged in sheet.merged_cells.ranges:
        if (first := (merged.min_row - 1, merged.min_col - 1)) in cells:
            for row in range(merged.min_row - 1, min(merged.max_row, height)):
                for column in range(merged.min_col - 1, min(merged.max_col, width)):
                    grid.rows[row][column] = cell_text(cells[first].value)
    return grid


def cell_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet shows
    return str(value)
