"""The fits' tables for a manuscript: LaTeX and Excel. Text stays text in both."""

import re
from datetime import datetime

import pandas as pd

from headwise.files import PathLike, replacing
from headwise.report.numbers import Table
from headwise.report.results import Results
from headwise.report.tables import coefficient_table, contrast_table, omnibus_table
from headwise.stats.results import COEFFICIENT_COLUMNS, CONTRAST_COLUMNS, OMNIBUS_COLUMNS

_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}"},
    # Right after a line break, these would be read as its options.
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
    **{"χ": r"$\chi$", "²": r"$^2$", "±": r"$\pm$"},
    **{"−": "$-$", "×": r"$\times$", "½": r"$\frac12$", "–": "--", "`": r"\textasciigrave{}"},
}


def latex_text(text: str) -> str:
    return re.sub("|".join(map(re.escape, _LATEX)), lambda match: _LATEX[match[0]], text)


def latex_tables(results: Results) -> str:
    parts = [r"% Needs \usepackage{booktabs} and \usepackage[T1]{fontenc}, or XeLaTeX for Hangul."]
    for name, fit in results.every_fit():
        if fit.status != "ok":
            parts.append(f"\\par {latex_text(name)}: no result. {latex_text(fit.reason)}")
            continue
        notes = " ".join(fit.cautions)
        for table in (omnibus_table(fit), coefficient_table(fit), contrast_table(fit)):
            if table.rows:
                parts.append(_latex_table(table, f"{name}: {table.caption} {notes}".strip()))
    for name, (procedure, result) in results.analyses.items():
        parts += [_latex_table(own, f"{name}: {own.caption}") for own in procedure.tables(result)]
    return "\n\n".join(parts) + "\n"


def _latex_table(table: Table, caption: str) -> str:
    shown = range(table.numeric.stop)  # the last column explains, and is too wide for a page

    def line(cells: list[str]) -> str:
        return " & ".join(latex_text(cells[column]) for column in shown) + r" \\"

    alignment = "".join("r" if column in table.numeric else "l" for column in shown)
    lines = [
        *(r"\begin{table}[htbp]", r"\centering\small", f"\\caption{{{latex_text(caption)}}}"),
        *(f"\\begin{{tabular}}{{{alignment}}}", r"\toprule", line(table.header), r"\midrule"),
        *map(line, table.rows),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table}"),
    ]
    return "\n".join(lines)


def write_workbook(results: Results, path: PathLike) -> None:
    fits = list(results.every_fit())

    def sheet_of(key: str, columns: list[str]) -> pd.DataFrame:
        rows = [
            {"analysis": name, **row} for name, fit in fits for row in fit.rows(getattr(fit, key))
        ]
        return pd.DataFrame(rows, columns=["analysis", *columns])

    notes = [(name, text) for name, fit in fits for text in [fit.reason, *fit.cautions] if text]
    sheets = {
        "coefficients": sheet_of("coefficients", COEFFICIENT_COLUMNS),
        "contrasts": sheet_of("contrasts", CONTRAST_COLUMNS),
        "cautions": pd.DataFrame(notes, columns=["analysis", "caution"]),
        "omnibus": sheet_of("omnibus", OMNIBUS_COLUMNS),
    }
    with (
        replacing(path) as scratch,
        scratch.open("wb") as stream,
        pd.ExcelWriter(stream, engine="xlsxwriter") as writer,
    ):
        writer.book.set_properties({"created": datetime(2000, 1, 1)})  # same results, same bytes
        for name, frame in sheets.items():
            sheet = writer.book.add_worksheet(name)
            # Left alone, the writer makes a formula of a level such as =1+1.
            sheet.add_write_handler(str, lambda own, *at: own.write_string(*at) if at[2] else None)
            frame.to_excel(writer, sheet_name=name, index=False, freeze_panes=(1, 0))
            sheet.autofit()
