"""Run an analysis and its follow-ups, and write each fit's folder."""

import shutil
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from headwise.files import Json, write_text
from headwise.formula import Formula, parse_formula
from headwise.job import Progress
from headwise.selection import follow_up_folder, select
from headwise.stats.fit import Fit, fit_in_r
from headwise.stats.r_session import RSession
from headwise.stats.tables import COEFFICIENT_COLUMNS, CONTRAST_COLUMNS
from headwise.tables import write_tsv


def run_analysis(values: pd.DataFrame, columns: pd.DataFrame, settings: Json, folder: Path) -> Json:
    """`columns` has the rows that pass the table's conditions, with covariates and groups."""
    data = select(values.merge(columns, on="row", validate="m:1"), settings["where"])
    data = data.astype(dict.fromkeys(settings["levels"], str))
    formula = parse_formula(settings["formula"])
    parts = [(f, level) for f in settings["follow_up"] for level in settings["levels"][f]]
    shutil.rmtree(folder / "within", ignore_errors=True)
    progress = Progress(folder.name, 1 + len(parts), "fits")
    r = RSession()

    def fit(rows: pd.DataFrame, formula: Formula, settings: Json, folder: Path) -> Json:
        result = fit_in_r(r, rows, formula, settings, folder)
        _write(result, folder)
        progress.advance()
        return {key: value for key, value in asdict(result).items() if key != "script"}

    record = fit(data, formula, settings, folder)
    record["follow_ups"] = []
    for factor, level in parts:
        inside = follow_up_folder(factor, level)
        plain: Json = {**settings, "comparisons": [], "cautions": []}
        rows = data[data[factor] == level]
        result = fit(rows, formula.without(factor), plain, folder / inside)
        record["follow_ups"].append(result | {"within": {factor: level}, "folder": inside})
    return record | {"versions": r.versions()}


def _write(fit: Fit, folder: Path) -> None:
    flags = " ".join(fit.flags)
    for name, tests, columns in (
        ("coefficients", fit.coefficients, COEFFICIENT_COLUMNS),
        ("contrasts", fit.contrasts, CONTRAST_COLUMNS),
    ):
        write_tsv(pd.DataFrame(tests, columns=columns).assign(flags=flags), folder / f"{name}.tsv")
    write_tsv(pd.DataFrame(fit.cells), folder / "cells.tsv")
    write_text(fit.script, folder / "refit.R")
    sections = {
        "No result": [fit.reason] if fit.reason else [],
        "Cautions": fit.cautions,
        "Tried first": [f"{step['formula']}: {step['why']}" for step in fit.steps],
        "What R said": fit.r_said,
    }
    text = "".join(
        f"{title}:\n" + "".join(f"- {line}\n" for line in lines) + "\n"
        for title, lines in sections.items()
        if lines
    )
    write_text(f"{text}{fit.summary or fit.method}\n", folder / "summary.txt")
