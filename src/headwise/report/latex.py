"""Text and tables as LaTeX that pdflatex compiles, and that fits an article's page."""

import math
import re
import unicodedata
from collections.abc import Iterator

from headwise.portions import portions
from headwise.report.numbers import Table

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma"
)
_GREEK += " sigma tau upsilon phi chi psi omega"
_CAPITALS = "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P - Sigma T Y Phi X Psi Omega"
_MATH = {"±": "pm", "×": "times", "≥": "geq", "≤": "leq", "≠": "neq", "≈": "approx", "∞": "infty"}
_MATH |= {"→": "rightarrow", "·": "cdot"}
for _first, _names in (("α", _GREEK), ("Α", _CAPITALS)):
    _MATH |= {chr(ord(_first) + n): name for n, name in enumerate(_names.split())}
_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}"},
    # Right after a line break, these would be read as its options.
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
    **{"²": r"$^2$", "−": "$-$", "½": r"$\frac12$", "–": "--", "`": r"\textasciigrave{}"},
    **{char: f"$\\{name}$" if name[1:] else name for char, name in _MATH.items()},
}
_IN_T1 = re.compile("[ -~¡-ÿ‘’“”„…—]|(?![ĦħĸĿŀŉŦŧſ])[Ā-ž]")

# In points: an article's text block, a letter of each size, and the space around a column.
WIDTH, LINES, PADDING = 340, 38, 6
_SIZES = {"footnotesize": 4.5, "scriptsize": 4.1, "tiny": 3.5}
FLOATS_AT_ONCE = 8


def latex_text(text: str) -> str:
    def escaped(char: str) -> str:
        if char in _LATEX or _IN_T1.fullmatch(char) or char.isspace():
            return _LATEX.get(char, " " if char.isspace() else char)
        if len(parts := unicodedata.normalize("NFD", char)) == 2 and parts[0] in _MATH:
            return rf"\'{{{_LATEX[parts[0]]}}}"
        # XeLaTeX and LuaLaTeX can set it, given a font; pdflatex shows its number.
        own = char if char.isprintable() else ""
        return rf"\ifdefined\Umathchar {own}\else{{[U+{ord(char):04X}]}}\allowbreak\fi{{}}"

    def word(match: re.Match[str]) -> str:
        pieces = (
            re.findall(r".{1,8}?(?:[:_/=]|$)|.{8}", match[0]) if len(match[0]) > 12 else [match[0]]
        )
        return r"\allowbreak{}".join("".join(map(escaped, own)) for own in pieces)

    return re.sub(r"\S+", word, " ".join(text.split()))


def _length(text: str) -> float:
    """In letters of the usual width."""
    wide = (
        1.6 if c.isupper() or c in "mw%−×<>=" else 0.6 if c in ".,:[]()il " else 1.1 for c in text
    )
    return sum(wide) + 8 * sum(not _IN_T1.fullmatch(c) and c not in _LATEX for c in text)


def latex_table(table: Table, caption: str) -> Iterator[str]:
    """A long table becomes several, and so does a wide one, which repeats its first columns."""
    shown, keys = range(table.numeric.stop), list(range(table.numeric.start))
    least = [max(map(_least, [table.header[c], *(row[c] for row in table.rows)])) for c in shown]
    parts: list[list[int]] = [list(keys)]
    for column in table.numeric:
        taken = sum(least[c] * _SIZES["tiny"] + PADDING for c in [*parts[-1], column])
        if taken > WIDTH and parts[-1] != keys:
            parts.append(list(keys))
        parts[-1].append(column)
    first = True
    for columns in parts:
        size, widths = _fitted(table, columns, least)
        for rows in _pages(table, columns, [own / _SIZES[size] for own in widths]):
            yield _one_table(table, columns, rows, size, widths, caption if first else "")
            first = False


def _least(cell: str) -> float:
    """A cell may break at a space, and a long word within."""
    return max(
        (_length(own if len(own) <= 12 else "M" * 8) for own in cell.replace("< ", "<_").split()),
        default=1,
    )


def _fitted(table: Table, columns: list[int], least: list[float]) -> tuple[str, list[float]]:
    most = [max(_length(row[c]) for row in [table.header, *table.rows]) for c in columns]
    room = WIDTH - PADDING * len(columns)
    needed = sum(least[c] for c in columns)
    size = next((name for name, letter in _SIZES.items() if needed * letter * 1.1 <= room), "tiny")
    wanted = [max(own - least[c], 0) for own, c in zip(most, columns, strict=True)]
    share = min(max(room / _SIZES[size] - needed, 0) / max(sum(wanted), 1), 1)
    widths = [
        (least[c] + share * own) * _SIZES[size] for own, c in zip(wanted, columns, strict=True)
    ]
    return size, [own * min(room / sum(widths), 1) for own in widths]


def _pages(table: Table, columns: list[int], letters: list[float]) -> Iterator[list[list[str]]]:
    def lines(row: list[str]) -> int:
        return max(
            math.ceil(1.3 * _length(row[c]) / n) if _length(row[c]) > n + 0.01 else 1
            for c, n in zip(columns, letters, strict=True)
        )

    return portions(table.rows, lines, LINES)


def _one_table(
    table: Table,
    columns: list[int],
    rows: list[list[str]],
    size: str,
    widths: list[float],
    caption: str,
) -> str:
    def line(cells: list[str]) -> str:
        sides = (r"\raggedleft " if c in table.numeric else r"\raggedright " for c in columns)
        texts = (side + latex_text(cells[c]) for side, c in zip(sides, columns, strict=True))
        return " & ".join(texts) + r" \tabularnewline"

    layout = "".join(f"p{{{own:.1f}pt}}" for own in widths)
    lines = [
        r"\begin{table}[htbp]\sloppy",
        f"\\caption{{{latex_text(caption)}}}" if caption else r"\noindent Continued.\par",
        rf"\centering\{size}\setlength{{\tabcolsep}}{{{PADDING // 2}pt}}",
        *(f"\\begin{{tabular}}{{{layout}}}", r"\toprule", line(table.header), r"\midrule"),
        *map(line, rows),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table}"),
    ]
    return "\n".join(lines)


def joined(parts: list[str]) -> str:
    """LaTeX can hold back only so many figures and tables."""
    lines, floats = [], 0
    for part in parts:
        floats += part.startswith((r"\begin{table}", r"\begin{figure}"))
        lines.append(part)
        if floats == FLOATS_AT_ONCE:
            lines.append(r"\clearpage")
            floats = 0
    return "\n\n".join(lines) + "\n"
