"""Read a sheet of an xlsx, xls or ods workbook."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, NamedTuple

from headwise.problems import InputError, refusal
from headwise.stimuli.grid import MAX_BYTES, Grid, cell_text, fold
from headwise.study.sources import Source

_DATE = (
    "holds a date or a time. A spreadsheet makes one of text such as 1-2; if it did, format the "
    "column as text and retype the cell."
)
_UNSAVED = (
    "holds a formula with no saved result. Open and save the workbook in a spreadsheet program, "
    "or store the cell as text."
)


class _Sheet(NamedTuple):
    visible: bool
    read: Callable[[], Grid]


def read_workbook(data: bytes, file: str, source: Source, wanted: Collection[str]) -> Grid:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of styles that it cannot keep
            sheets = (_xlsx_sheets if _is_xlsx(data) else _other_sheets)(data, file)
            if source.sheet:
                names = [name for name in sheets if fold(name) == fold(source.sheet)]
            else:
                names = [name for name, sheet in sheets.items() if sheet.visible]
            grids = {name: sheets[name].read() for name in names}
    except InputError:
        raise
    except Exception as error:  # both libraries pass on whatever their parsers raise
        message = f"cannot be read as a workbook ({error}). Save it again as .xlsx or .csv."
        raise refusal(file, "", message) from None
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


def _is_xlsx(data: bytes) -> bool:
    if not data.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise OSError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
        return not {"content.xml", "xl/workbook.bin"} & set(archive.namelist())


def _xlsx_sheets(data: bytes, file: str) -> dict[str, _Sheet]:
    """Streamed, since one stray cell makes a sheet's rectangle billions of cells."""
    import openpyxl
    from openpyxl.utils import range_boundaries
    from openpyxl.utils.escape import unescape

    def rows(sheet: Any) -> Iterable[tuple[int, Any]]:
        sheet.reset_dimensions()
        return ((line, row) for line, row in enumerate(sheet.iter_rows(), 1) if row)

    def read(sheet: Any) -> Grid:
        grid, empty = Grid([], f'sheet "{sheet.title}"'), set()
        for line, row in rows(sheet):
            values = [unescape(c.value) if isinstance(c.value, str) else c.value for c in row]
            _add(grid, line, values, file)
            for column, cell in enumerate(row):
                if cell.data_type == "e" and cell.value:
                    fault = f"holds the spreadsheet error {cell.value}. Mend the cell."
                    grid.faults[line, column] = fault
                elif cell.value is None and cell.data_type != "str" and hasattr(cell, "row"):
                    empty.add((line, column))
        markup = sheet._get_source().read()  # a stream gives neither formulas nor merged cells
        if empty and re.search(rb"<(\w+:)?f[ >]", markup):
            typed = openpyxl.load_workbook(io.BytesIO(data), read_only=True)[sheet.title]
            cells = ((line, n, cell) for line, row in rows(typed) for n, cell in enumerate(row))
            formulas = {(line, n) for line, n, cell in cells if cell.data_type == "f"}
            grid.faults |= dict.fromkeys(formulas & empty, _UNSAVED)
        merged = re.findall(rb'mergeCell ref="(\w+:\w+)"', markup)
        corners = (range_boundaries(own.decode()) for own in merged)
        return _fill(grid, [((r - 1, c - 1), (r2 - 1, c2 - 1)) for c, r, c2, r2 in corners])

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    return {s.title: _Sheet(s.sheet_state == "visible", partial(read, s)) for s in book.worksheets}


def _other_sheets(data: bytes, file: str) -> dict[str, _Sheet]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    def read(name: str) -> Grid:
        sheet, grid = book.get_sheet_by_name(name), Grid([], f'sheet "{name}"')
        for line, row in enumerate(sheet.to_python(skip_empty_area=False), 1):
            _add(grid, line, row, file)
        return _fill(grid, sheet.merged_cell_ranges or [])

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return {
        own.name: _Sheet(own.visible == SheetVisibleEnum.Visible, partial(read, own.name))
        for own in book.sheets_metadata
    }


def _add(grid: Grid, line: int, values: list[Any], file: str) -> None:
    grid.add(line, ["" if value is None else cell_text(value) for value in values], file)
    for column, value in enumerate(values):
        if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
            grid.doubts[line, column] = _DATE


def _fill(grid: Grid, merged: Iterable[tuple[tuple[int, int], tuple[int, int]]]) -> Grid:
    """Give every cell of a merged range, whose corners count from 0, the text of its first."""
    rows = {line - 1: row for line, row in zip(grid.lines, grid.rows, strict=True)}
    for (top, left), (bottom, right) in merged:
        if text := "".join(rows.get(top, [])[left : left + 1]):
            for row in filter(None, map(rows.get, range(top, bottom + 1))):
                row += [""] * (right + 1 - len(row))
                row[left : right + 1] = [text] * (right + 1 - left)
    return grid
