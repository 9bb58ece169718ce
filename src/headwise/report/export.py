"""The fits' tables for a manuscript: LaTeX and Excel. Text stays text in both."""

from datetime import datetime

import pandas as pd

from headwise.files import PathLike, replacing
from headwise.report.latex import joined, latex_table, latex_text
from headwise.report.results import Results
from headwise.report.tables import fit_tables
from headwise.stats.results import COEFFICIENT_COLUMNS, CONTRAST_COLUMNS, OMNIBUS_COLUMNS


def latex_tables(results: Results) -> str:
    parts = [r"% Needs \usepackage{booktabs} and \usepackage[T1]{fontenc}, or XeLaTeX for Hangul."]
    for name, fit in results.every_fit():
        if fit.status != "ok":
            parts.append(f"\\par {latex_text(name)}: no result. {latex_text(fit.reason)}")
            continue
        for table in fit_tables(fit):
            parts += latex_table(table, f"{name}: {table.caption}")
        if fit.cautions:
            parts.append(rf"{{\sloppy {latex_text(' '.join([f'{name}:', *fit.cautions]))}\par}}")
    for name, (procedure, result) in results.analyses.items():
        for table in procedure.tables(result):
            parts += latex_table(table, f"{name}: {table.caption}")
    return joined(parts)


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
