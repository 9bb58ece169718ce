"""Read a PCIbex results file, whose comments name its columns and rename them part-way."""

import re

from headwise.problems import refusal
from headwise.stimuli.grid import Grid

_START = "# Columns below this comment are as follows:"
_GROUPED = "# The lines below this comment are in groups of"
_NAME = re.compile(r"# (\d{1,3})\. (.*?)\.?\s*")
_ESCAPES = {"%2C": ",", "%22": '"', "%0A": " ", "%0D": " "}


def is_results_file(text: str) -> bool:
    return text.startswith("#") and (_START in text or _GROUPED in text)


def read_results(text: str, file: str) -> Grid:
    """Each submission, told by its time and its hash, is a `participant`."""
    grid, names = Grid([[]], "a PCIbex results file", lines=[0]), list[str]()
    header: dict[str, int] = {"participant": 0}
    people: dict[tuple[str, ...], str] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith(_GROUPED):
            message = "spreads an answer over several lines, as old Ibex controllers do."
            raise refusal(file, f"row {number}", f"{message} Save it with one row per answer.")
        if named := _NAME.fullmatch(line):
            # PCIbex lists only the names that have changed, and Comments is always the last.
            at = int(named[1]) - 1
            names[at : None if named[2] == "Comments" else at + 1] = [named[2]]
            header.setdefault(named[2], len(header))
        elif line.strip() and not line.startswith("#"):
            cells, row = line.split(","), [""] * len(header)
            row[0] = people.setdefault(tuple(cells[:2]), str(len(people) + 1))
            for name, cell in zip(names, cells, strict=False):  # a form adds columns without names
                row[header[name]] = (
                    re.sub("|".join(_ESCAPES), _plain, cell) if "%" in cell else cell
                )
            grid.add(number, row, file)
    grid.rows[0] = list(header)
    return grid


def _plain(escape: re.Match[str]) -> str:
    return _ESCAPES[escape[0]]
