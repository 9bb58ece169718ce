"""Read a csv or tsv file."""

import csv
import io
import re
from collections.abc import Collection
from typing import Any

import chardet

from headwise.problems import refusal
from headwise.stimuli import pcibex
from headwise.stimuli.grid import HEADER_WITHIN_ROWS, MAX_BYTES, Grid
from headwise.study.sources import Source

DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ","}
# Those in which spreadsheets and editors save.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp874", "cp932"),
    *("cp949", "gb18030", "big5", "euc-jp", "koi8-r", *(f"cp125{n}" for n in range(9))),
)


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Return the text and its encoding, or raise UnicodeError or LookupError."""
    options: dict[str, Any] = {"include_encodings": _ENCODINGS, "compat_names": False}
    found = encoding or chardet.detect(data, max_bytes=len(data) + 1, **options)["encoding"]
    return data.decode(found or "utf-8"), found or "utf-8"


def read_text(data: bytes, file: str, source: Source, wanted: Collection[str]) -> Grid:
    try:
        text, encoding = decode(data, source.encoding)
    except (UnicodeError, LookupError) as error:
        raise refusal(
            file,
            "",
            f"cannot be decoded ({error}). Save it as UTF-8, or name its encoding in the study: "
            "stimuli: {file: …, encoding: cp1252} (or cp949, mac_roman, …).",
        ) from None
    text = re.sub(r"\r\r?\n?", "\n", text.removeprefix("\ufeff")).rstrip("\x1a")
    if pcibex.is_results_file(text):
        return pcibex.read_results(text, file)
    text = re.sub(r'\A"?sep=[,;\t]"?\n', "\n", text)
    top = text.lstrip().split("\n", HEADER_WITHIN_ROWS)[:HEADER_WITHIN_ROWS]
    if not source.delimiter and re.fullmatch(r'("[^"]*" )+"[^"]*"', top[0]):
        advice = 'In R, save it with write.csv, or add sep = "\\t".'
        raise refusal(file, "", f"has spaces between its columns. {advice}")

    def score(name: str) -> int:
        lines = (line.replace('"', "").split(DELIMITERS[name]) for line in top)
        return Grid(list(lines), "").header(wanted)[1]

    likeliest = max(DELIMITERS, key=lambda name: (score(name), name == "comma"))
    name = source.delimiter or likeliest
    grid = _split(text, name, file, source.quotes)
    if text.isascii() and not encoding.startswith("utf"):
        encoding = "utf-8"  # which spells it alike
    grid.read_as = f"{name}-separated, {encoding}"
    if not source.encoding and not encoding.startswith("utf"):
        seen = " ".join(list(dict.fromkeys(re.findall(r"[^\x00-\x7f]", text)))[:12])
        guess = (
            f"is not Unicode and was read as {encoding}, which gives the characters {seen}. If "
            'they are wrong, set "encoding" beside the file\'s name in the study.'
        )
        grid.warnings.append((guess, []))
    _name_row_names(grid, text)
    return grid


def _split(text: str, name: str, file: str, quotes: str | None) -> Grid:
    failure = None
    # R's write.table escapes a quotation mark with a backslash.
    for escape in [] if quotes == "text" else [None, *["\\"] * ('\\"' in text)]:
        grid = Grid([], "", name)
        try:
            _split_quoted(text, grid, file, escape)
        except csv.Error as error:
            failure = failure or error
        else:
            return _doubting_quotes(grid, text, quotes, "dropped", "text")
    if failure and (name != "tab" or quotes):
        raise refusal(
            file,
            f"row {failure.args[1]}",
            f"cannot be split into cells ({failure.args[0]}). Put a cell that holds quotation "
            'marks in quotes and double the inner ones ("a ""b"" c"), or save the table as .xlsx.',
        )
    grid = Grid([], "", name)  # plain TSV has no quoting, so its quotation marks are text
    for line, own in enumerate(text.split("\n"), 1):
        grid.add(line, own.split(DELIMITERS[name]), file)
    return _doubting_quotes(grid, text, quotes, "kept", "cells")


def _split_quoted(text: str, grid: Grid, file: str, escape: str | None) -> None:
    delimiter, line = DELIMITERS[grid.delimiter], 0
    # Spaces between a closing quote and the delimiter are typing, not data.
    padded = re.compile(f'((?:^|{delimiter}) *"(?:[^"\n]|"")*") +(?={delimiter}|$)', re.MULTILINE)
    stream = io.StringIO(padded.sub(r"\1", text) if '" ' in text else text)
    swallowing = re.compile(f"\n.*{delimiter}.*{delimiter}")
    csv.field_size_limit(MAX_BYTES)
    rows = csv.reader(
        stream, delimiter=delimiter, escapechar=escape, strict=True, skipinitialspace=True
    )
    try:
        for row in rows:
            if "\n" in "".join(row) and any(map(swallowing.search, row)):
                raise csv.Error("a quotation mark opens a cell that swallows the next row")
            grid.add(line := line + 1, row, file)
    except csv.Error as error:
        raise csv.Error(str(error), line + 1) from None


def _doubting_quotes(grid: Grid, text: str, quotes: str | None, fate: str, other: str) -> Grid:
    """Some programs quote a TSV file's cells, and in others' files those marks are dialogue."""
    if grid.delimiter == "tab" and not quotes and '"' in text and not text.startswith('"'):
        whole = re.compile(r'(^|\t) *"[^"\t]+" *(\t|$)')
        if lines := [n for n, line in enumerate(text.split("\n"), 1) if whole.search(line)]:
            message = (
                f"a cell stands in quotation marks, which were {fate}. If that is wrong, set "
                f'"quotes: {other}" beside the file\'s name in the study.'
            )
            grid.warnings.append((message, lines))
    return grid


def _name_row_names(grid: Grid, text: str) -> None:
    """R's write.table gives its quoted row names no header."""
    header, *rows = grid.rows or [[]]
    if text.startswith('"') and rows and all(len(row) == len(header) + 1 for row in rows):
        starts = re.findall(r'\n"([^"]*)"', text)
        if starts == [row[0] for row in rows] and len(set(starts)) == len(rows):
            header.insert(0, "")
