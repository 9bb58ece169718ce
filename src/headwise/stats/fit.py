"""One regression, or one set of Welch tests, with all that R says about it."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

from headwise.files import Json, write_text
from headwise.formula import Formula
from headwise.selection import Where, describe_cell, present_levels
from headwise.stats.cautions import NOT_CONVERGED, SINGULAR, in_plain_words
from headwise.stats.cells import count_cells, describe_weak_cells, informative_rows
from headwise.stats.coding import term_meanings
from headwise.stats.r_script import RScript
from headwise.stats.r_session import Attempt, RSession, string_vector
from headwise.stats.simplify import simpler_formulas

NUMBERS = ("estimate", "se", "df", "statistic", "p", "ci_low", "ci_high")
SEPARATED = "not estimable: depends on a cell that is all right or all wrong"
DROPPED = "not estimable: an empty cell, or the same as other terms"
RESTRICTED = "assumes that the terms that are not estimable are zero"
_TOO_FEW_ROWS = "number of (observations|levels)|> 1 sampled level"
UNTESTABLE = "not estimable: too few rows, or no variation"


@dataclass
class Fit:
    asked: str
    formula: str
    n: int
    status: str = "ok"
    """Or "not_estimable", where the data cannot support it, or "failed"."""
    reason: str = ""
    method: str = ""
    groups: dict[str, int] = field(default_factory=dict)
    steps: list[Json] = field(default_factory=list)
    """The formulas that were tried and given up, and why."""
    cautions: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    r_said: list[str] = field(default_factory=list)
    coefficients: list[Json] = field(default_factory=list)
    contrasts: list[Json] = field(default_factory=list)
    cells: list[Json] = field(default_factory=list)
    summary: str = ""
    script: str = ""


def fit_in_r(
    r: RSession, data: pd.DataFrame, formula: Formula, settings: Json, folder: Path
) -> Fit:
    """Write `folder`/data.csv and fit it."""
    complete = data.dropna(subset="value")
    declared: Where = {c: v for c, v in settings["levels"].items() if c in formula.predictors}
    levels = {column: present_levels(complete, column, declared) for column in declared}
    factors = [column for column in formula.fixed_columns if column in levels]
    welch = settings["kind"] == "welch"
    script = RScript(formula, declared if welch else levels, settings)
    table = script.data(complete).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
    write_text(table, folder / "data.csv")

    fit = Fit(formula.render(), formula.render(), len(complete), cautions=[*settings["cautions"]])
    fit.groups = {group: int(complete[group].nunique()) for group in formula.groups}
    cells = count_cells(complete, factors, declared)
    fit.cells = _records(cells)
    if missing := len(data) - len(complete):
        fit.cautions.append(f"{missing} of {len(data)} values are missing and were left out.")
        fit.flags.append("missing_values")
    fit.cautions += describe_weak_cells(cells, factors, script.binomial)
    if welch and script.binomial and cells["mean"].isin([0, 1]).any():
        fit.flags.append("uniform_cells")
    informative = informative_rows(complete, factors) | (welch or not script.binomial)
    if reason := _obstacle(complete, script, informative):
        fit.status, fit.reason = "not_estimable", reason
        fit.script = "# There is no fit to repeat: see summary.txt.\nmessage('Not estimable.')\n"
        return fit

    r.start(folder / "data.csv", informative.tolist())
    try:
        _heed(fit, r.run(script.preparation()))
        if welch:
            fit.method = "Welch's two-sample t tests"
            _heed(fit, r.run(script.welch_function()))
            fit.script = script.whole(None, settings["comparisons"])
        else:
            _regress(r, fit, script, settings)
        for entry in settings["comparisons"]:
            fit.contrasts += _compare(r, fit, script, entry)
    except _RError as error:
        # How training went decides which cells are one-sided and how many rows an outcome has.
        # That is a result, whereas any other error is a fault in the study.
        too_few = "outcome" in data and re.search(_TOO_FEW_ROWS, str(error))
        weak = too_few or not informative.all()
        fit.status, fit.reason = "not_estimable" if weak else "failed", f"R stopped: {error}"
        fit.coefficients, fit.contrasts = [], []
    fit.cautions = list(dict.fromkeys(fit.cautions + in_plain_words(fit.r_said)))
    tests = fit.coefficients + fit.contrasts
    if fit.status == "ok" and all(test["estimate"] is None for test in tests):
        fit.status, fit.reason = "not_estimable", "None of its tests can be made on these data."
    return fit


class _RError(Exception):
    pass


def _heed(fit: Fit, attempt: Attempt) -> None:
    fit.r_said += [message for message in attempt.said if message not in fit.r_said]
    if attempt.error:
        raise _RError(" ".join(attempt.error.split()))


def _read(r: RSession, fit: Fit, call: str) -> dict[str, list[Any]]:
    result, attempt = r.read(call)
    _heed(fit, attempt)
    return result


def _records(frame: pd.DataFrame) -> list[Json]:
    def clean(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return [{key: clean(value) for key, value in row.items()} for row in frame.to_dict("records")]


def _obstacle(data: pd.DataFrame, script: RScript, informative: pd.Series) -> str:
    if data.empty:
        return "No row with a value meets its conditions."
    for column, levels in script.levels.items():
        if len(levels) < 2 and script.settings["kind"] == "regression":
            return f"Every row has {column} = {levels[0]}."
    if data["value"].nunique() == 1:
        return f"Every row has the value {data['value'].iloc[0]:g}."
    if not informative.any():
        return "Every cell is all right or all wrong, so no log-odds is finite."
    function = script.formula.response.function
    if (function.startswith("log") and data["value"].min() <= 0) or (
        function == "sqrt" and data["value"].min() < 0
    ):
        return f"{function}() is undefined for some of the values."
    return ""


def _regress(r: RSession, fit: Fit, script: RScript, settings: Json) -> None:
    candidates = (
        list(simpler_formulas(script.formula)) if settings["simplify"] else [script.formula]
    )
    for formula in candidates:
        attempt = r.run(script.fit(formula))
        state = {} if attempt.error else _read(r, fit, "diagnose(scope)")
        singular, converged = bool(state and state["singular"][0]), state and state["converged"][0]
        if formula is candidates[-1] or (converged and not singular):
            break
        why = "singular" if singular else "did not converge"
        fit.steps.append({"formula": formula.render(), "why": attempt.error or why})
    fit.formula = formula.render()
    fit.script = script.whole(formula, settings["comparisons"])
    _heed(fit, attempt)
    for flag, caution, applies in (
        ("simplified", f"The random effects were simplified, to {fit.formula}.", fit.steps),
        ("singular", SINGULAR, singular),
        ("not_converged", NOT_CONVERGED, not converged),
    ):
        if applies:
            fit.flags.append(flag)
            fit.cautions.append(caution)

    table = pd.DataFrame(_read(r, fit, "coefficient_table(scope, informative)"))
    fit.summary = "\n".join(_read(r, fit, "summary_text(scope)")["text"])
    fit.method = _method(script, formula, table)
    if table["p"].isna().all():
        fit.cautions.append("R could not compute degrees of freedom, so there are no p-values.")
    table["term"] = table["term"].map(script.study_names)
    meanings = term_meanings(formula, script.levels, settings["coding"])
    table["meaning"] = [meanings.get(term, "") for term in table["term"]]
    dropped = table["estimate"].isna()
    table["note"] = RESTRICTED if dropped.any() else ""
    if dropped.any():
        fit.flags.append("dropped_terms")
        fit.cautions.append(
            f"The data cannot estimate {', '.join(table['term'][dropped])}. The other terms assume "
            "that these are zero, so they do not mean what they would in the full design."
        )
    fit.coefficients = _records(_withhold(fit, table, dropped, DROPPED))


def _method(script: RScript, formula: Formula, table: pd.DataFrame) -> str:
    if not formula.random:
        return "logistic regression, Wald z tests" if script.binomial else "least squares, t tests"
    if script.binomial:
        return "logistic mixed model (Laplace approximation, bobyqa), Wald z tests"
    tests = "no degrees of freedom" if table["df"].isna().all() else "Satterthwaite's t tests"
    return f"linear mixed model (REML), {tests}"


def _withhold(fit: Fit, table: pd.DataFrame, absent: pd.Series, why: str) -> pd.DataFrame:
    """Blank what R prints for a test that cannot be made: it would look like a null effect."""
    separated = (table.pop("determined") == 0) & ~absent
    table.loc[separated | absent, table.columns.intersection([*NUMBERS, "p_adjusted"])] = math.nan
    table.loc[separated, "note"] = SEPARATED
    table.loc[absent, "note"] = why
    if separated.any() and "separation" not in fit.flags:
        fit.flags.append("separation")
        fit.cautions.append(
            "Tests that depend on an all-right or all-wrong cell are withheld: its log-odds is "
            "infinite, and R's huge standard error would make a large effect look null."
        )
    return table


def _compare(r: RSession, fit: Fit, script: RScript, entry: Json) -> list[Json]:
    _heed(fit, r.run(script.comparison(entry)))
    within: Sequence[str] = entry["within"]
    names = string_vector([script.names[column] for column in within])
    welch = script.settings["kind"] == "welch"
    call = (
        f"welch_table(scope, {names})" if welch else f"contrast_table(scope, {names}, informative)"
    )
    table = pd.DataFrame(_read(r, fit, call))
    numbers = {column: table.pop(f"within_{n}") for n, column in enumerate(within, 1)}
    cells = [
        {column: script.levels[column][found[i] - 1] for column, found in numbers.items()}
        for i in range(len(table))
    ]
    # Both R functions list every pair of levels, in order, within each cell in turn.
    pairs = list(combinations(script.levels[entry["compare"]], 2))
    pairs *= len(table) // len(pairs)
    table = table.assign(
        family=entry["compare"] + (f" within {' × '.join(within)}" if within else ""),
        family_size=int(table["p"].notna().sum()),
        compare=entry["compare"],
        levels=[list(pair) for pair in pairs],
        contrast=[f"{first} − {second}" for first, second in pairs],
        cell=cells,
        within=[describe_cell(cell) for cell in cells],
        note="",
    )
    return _records(
        _withhold(fit, table, table["estimate"].isna(), UNTESTABLE if welch else DROPPED)
    )
