"""One fit in R, with all that R says about it: the steps that every kind of fit shares."""

import csv
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

from headwise.files import write_text
from headwise.formula import Formula
from headwise.selection import Where, describe_cell
from headwise.stats.cautions import in_plain_words
from headwise.stats.cells import count_cells, describe_weak_cells
from headwise.stats.r_script import RScript, string_vector
from headwise.stats.r_session import Attempt, RSession
from headwise.stats.results import (
    COEFFICIENT_COLUMNS,
    CONTRAST_COLUMNS,
    Cell,
    Comparison,
    Contrast,
    Fit,
)
from headwise.tables import write_tsv

FILES = ("coefficients.tsv", "contrasts.tsv", "cells.tsv", "summary.txt", "data.csv", "refit.R")
NUMBERS = ("estimate", "se", "df", "statistic", "p", "p_adjusted", "ci_low", "ci_high")
SEPARATED = "not estimable: depends on a cell that is all right or all wrong"
_TOO_FEW_ROWS = "number of (observations|levels)|> 1 sampled level"


class NotEstimableError(Exception):
    """The data cannot support the fit."""


class _RError(Exception):
    pass


class Fitting:
    def __init__(
        self,
        r: RSession,
        data: pd.DataFrame,
        formula: Formula,
        levels: Where,
        binary: bool,
        folder: Path,
    ) -> None:
        self.r, self.formula, self.binary, self.folder = r, formula, binary, folder
        self.data = complete = data.dropna(subset="value")
        self.declared = {name: own for name, own in levels.items() if name in formula.predictors}
        self.factors = [column for column in formula.fixed_columns if column in self.declared]
        self.cells = count_cells(complete, self.factors, self.declared)
        self.script = "# There is no fit to repeat: see summary.txt.\nmessage('Not estimable.')\n"
        self.fit = Fit(
            asked=formula.render(),
            formula=formula.render(),
            n=len(complete),
            groups={group: int(complete[group].nunique()) for group in formula.groups},
            cells=[
                Cell(levels={f: c[f] for f in self.factors}, n=c["n"], mean=c["mean"], se=c["se"])
                for c in self.cells.to_dict("records")
            ],
        )
        if missing := len(data) - len(complete):
            self.note(
                "missing_values", f"{missing} of {len(data)} values are missing and were left out."
            )
        self.fit.cautions += describe_weak_cells(self.cells, self.factors, binary)
        table = RScript(formula, self.declared).data(complete)
        write_text(table.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC), folder / "data.csv")

    def note(self, flag: str, caution: str) -> None:
        if flag not in self.fit.flags:
            self.fit.flags.append(flag)
            self.fit.cautions.append(caution)

    def refuse_if_constant(self) -> None:
        if self.data.empty:
            raise NotEstimableError("No row with a value meets its conditions.")
        if len(values := self.data["value"].unique()) == 1:
            raise NotEstimableError(f"Every row has the value {values[0]:g}.")

    def start(self, script: RScript, informative: list[bool] | None = None) -> None:
        """Give R the data. `informative` marks the rows outside one-sided cells."""
        self.refuse_if_constant()
        self.r.start(self.folder / "data.csv", informative or [True] * len(self.data))
        self.run(script.preparation())

    @contextmanager
    def heeding_r(self) -> Iterator[None]:
        """Record how the fit in this block ends."""
        fit = self.fit
        try:
            yield
            if all(test.estimate is None for test in [*fit.coefficients, *fit.contrasts]):
                raise NotEstimableError("None of its tests can be made on these data.")
        except NotEstimableError as error:
            fit.status, fit.reason = "not_estimable", str(error)
        except _RError as error:
            # How training went decides how many rows an outcome has. That is a result, whereas
            # any other error may be a fault in the study or in the machine.
            too_few = "outcome" in self.data and re.search(_TOO_FEW_ROWS, str(error))
            fit.status, fit.reason = "not_estimable" if too_few else "failed", f"R stopped: {error}"
            fit.coefficients, fit.contrasts = [], []
        fit.cautions = list(dict.fromkeys(fit.cautions + in_plain_words(fit.r_said)))

    def heed(self, attempt: Attempt) -> None:
        self.fit.r_said += [message for message in attempt.said if message not in self.fit.r_said]
        if attempt.error:
            raise _RError(" ".join(attempt.error.split()))

    def run(self, code: str) -> None:
        self.heed(self.r.run(code))

    def read(self, call: str) -> dict[str, list[Any]]:
        result, attempt = self.r.read(call)
        self.heed(attempt)
        return result

    def withhold(self, table: pd.DataFrame, why_absent: str) -> list[dict[Any, Any]]:
        """Blank what R prints for a test that cannot be made: it would look like a null effect."""
        absent = table["estimate"].isna()
        separated = (table.pop("determined") == 0) & ~absent
        table.loc[separated | absent, table.columns.intersection(list(NUMBERS))] = math.nan
        table.loc[separated, "note"] = SEPARATED
        table.loc[absent, "note"] = why_absent
        if separated.any():
            self.note(
                "separation",
                "Tests that depend on an all-right or all-wrong cell are withheld: its log-odds is "
                "infinite, and R's huge standard error would make a large effect look null.",
            )
        return table.to_dict("records")

    def compare(self, script: RScript, entry: Comparison, reader: str, why_absent: str) -> None:
        """Add the family that R has just tested. `reader` is a function of r_session.R."""
        names = string_vector([script.names[column] for column in entry.within])
        table = pd.DataFrame(self.read(f"{reader}(scope, {names}, informative)"))
        numbers = {column: table.pop(f"within_{n}") for n, column in enumerate(entry.within, 1)}
        cells = [
            {column: script.levels[column][found[i] - 1] for column, found in numbers.items()}
            for i in range(len(table))
        ]
        # Each reader lists every pair of levels, in order, within each cell in turn.
        pairs = list(combinations(script.levels[entry.compare], 2))
        pairs *= len(table) // len(pairs)
        family = entry.compare + (f" within {' × '.join(entry.within)}" if entry.within else "")
        size = int(table["p"].notna().sum())
        tests = self.withhold(table.assign(note=""), why_absent)
        self.fit.contrasts += [
            Contrast(
                family=family,
                family_size=size,
                compare=entry.compare,
                levels=list(pair),
                contrast=" − ".join(pair),
                cell=cell,
                within=describe_cell(cell),
                **test,
            )
            for pair, cell, test in zip(pairs, cells, tests, strict=True)
        ]


def write_fit(fitting: Fitting) -> None:
    fit, folder = fitting.fit, fitting.folder
    for name, tests, columns in (
        ("coefficients", fit.coefficients, COEFFICIENT_COLUMNS),
        ("contrasts", fit.contrasts, CONTRAST_COLUMNS),
    ):
        table = pd.DataFrame([test.model_dump() for test in tests], columns=columns)
        write_tsv(table.assign(flags=" ".join(fit.flags)), folder / f"{name}.tsv")
    write_tsv(fitting.cells, folder / "cells.tsv")
    write_text(fitting.script, folder / "refit.R")
    sections = {
        "No result": [fit.reason] if fit.reason else [],
        "Cautions": fit.cautions,
        "Tried first": [f"{step.formula}: {step.why}" for step in fit.steps],
        "What R said": fit.r_said,
    }
    text = "".join(
        f"{title}:\n" + "".join(f"- {line}\n" for line in lines) + "\n"
        for title, lines in sections.items()
        if lines
    )
    write_text(f"{text}{fit.summary or fit.method}\n", folder / "summary.txt")
