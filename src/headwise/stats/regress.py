"""Fit a regression in R, and read its tests."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from headwise.formula import Formula, Variable
from headwise.selection import present_levels
from headwise.stats import trust
from headwise.stats.coding import Named, name_terms
from headwise.stats.estimate import estimate, reduce_to_design
from headwise.stats.fit import NOT_TESTABLE, Fitting, NotEstimableError
from headwise.stats.r_script import RegressionScript
from headwise.stats.results import Coefficient, Comparison, Omnibus

if TYPE_CHECKING:
    from headwise.analyses.regression import Regression

DROPPED = "not estimable: an empty cell, or the same as other terms"
RESTRICTED = "assumes that the terms that are not estimable are zero"
_FUNCTIONS: dict[str, Any] = {"log": np.log, "log2": np.log2, "log10": np.log10, "sqrt": np.sqrt}


def regress(fitting: Fitting, asked: Regression) -> RegressionScript:
    declared = fitting.declared
    levels = {column: present_levels(fitting.data, column, declared) for column in declared}
    typed = RegressionScript(
        fitting.formula, levels, asked.coding, fitting.binary, asked.family == "ordinal"
    )
    _refuse_unless_estimable(fitting, typed)
    formula = reduce_to_design(fitting) if asked.simplify else fitting.formula
    fitting.start(typed)
    script = replace(typed, at=_comparison_points(fitting.data, formula, typed))
    script.penalised = script.binomial and _is_separated(fitting, script, formula)
    fitted = estimate(fitting, script, formula, asked.simplify)

    bound = "NA" if asked.equivalence is None else repr(asked.equivalence)
    start = "prepare_tests(fit"
    if script.ordinal:
        start = f"prepare_ordinal(fit, lm(value ~ {fitted.render_fixed(script.r_name)}, data)"
    preparing = (
        f"made <- {start}, units = {fitting.units_in_r()}, input = "
        f"as.integer(data$.input), report_by_item = {str(asked.by_item).upper()}, bound = {bound})"
    )
    kept = [
        entry.model_copy(update={"within": [f for f in entry.within if f in fitted.fixed_columns]})
        for entry in asked.comparisons
    ]
    testable = [entry for entry in kept if entry.compare in fitted.fixed_columns]
    fitting.script = script.whole(fitted, preparing, testable)
    fitting.run(preparing)
    fitting.fit.summary = "\n".join(fitting.read("summary_text(fit)")["text"])
    fitting.fit.method = _method(script, fitted, asked.by_item)
    named = name_terms(fitted, levels, script.coding)
    _coefficients(fitting, script, named)
    if len(named) > len(fitted.fixed):
        _omnibus(fitting, script, named)
    _at_mean(fitting, script, named)
    for entry in kept:
        if entry in testable:
            _compare(fitting, script, fitted, entry)
        else:
            fitting.leave_untested(entry)
    trust.judge_regression(fitting, asked, levels, named)
    if script.ordinal:
        _thresholds(fitting)
    return script


def _thresholds(fitting: Fitting) -> None:
    """They take the place of the intercept."""
    found = pd.DataFrame(fitting.read("thresholds(fit)")).to_numpy()
    fitting.fit.coefficients[:1] = []
    fitting.fit.coefficients += [
        Coefficient(term=term, estimate=estimate, se=se, meaning="a threshold between two ratings")
        for term, estimate, se in found
    ]


def _refuse_unless_estimable(fitting: Fitting, script: RegressionScript) -> None:
    for column, levels in script.levels.items():
        if len(levels) == 1:
            raise NotEstimableError(f"Every row has {column} = {levels[0]}.")
    fitting.refuse_if_constant()
    function, least = script.formula.response.function, fitting.data["value"].min()
    if (function.startswith("log") and least <= 0) or (function == "sqrt" and least < 0):
        raise NotEstimableError(f"{function}() is undefined for some of the values.")


def _is_separated(fitting: Fitting, script: RegressionScript, formula: Formula) -> bool:
    call = f"list(found = is_separated({script.fixed_design(formula)}, data$value))"
    if separated := bool(fitting.read(call)["found"][0]):
        fitting.fit.flags += ["separation", "penalised"]
        fitting.doubt(
            "Some cells are all right or all wrong, where a log-odds is infinite, so this is a "
            "penalised fit. The size of an effect that rests on such a cell depends on the penalty."
        )
    return separated


def _method(script: RegressionScript, formula: Formula, by_item: bool) -> str:
    if script.ordinal:
        kind = "mixed model (Laplace approximation)" if formula.random else "regression"
        return f"cumulative logistic {kind} of the package ordinal, Wald z tests"
    if script.binomial and not formula.random:
        return "logistic regression" + " with Firth's penalty" * script.penalised + ", Wald z tests"
    if script.binomial:
        prior = ", penalised by blme's normal prior (SD 3 on each cell's log-odds)"
        model = "logistic mixed model (Laplace approximation, bobyqa)"
        return f"{model}{prior * script.penalised}, Wald z tests"
    model = "linear mixed model (REML)" if formula.random else "least squares"
    usual = "Satterthwaite's t tests" if formula.random else "t tests"
    return f"{model}, {'by-item t tests' if by_item else usual}"


def _named_tests(
    fitting: Fitting, script: RegressionScript, named: dict[str, Named], table: pd.DataFrame
) -> list[Coefficient]:
    table["term"] = table["term"].map(script.study_names)
    own = [named.get(term) for term in table["term"]]
    table["meaning"] = [found.meaning if found else "" for found in own]
    table["is_mean"] = [not found.contrasted if found else False for found in own]
    unseen = [bool(found and set(found.contrasted) & set(fitting.inert)) for found in own]
    table.loc[unseen, "testable"] = 0
    return [Coefficient(**test) for test in fitting.tests(table, DROPPED)]


def _coefficients(fitting: Fitting, script: RegressionScript, named: dict[str, Named]) -> None:
    fit, table = fitting.fit, pd.DataFrame(fitting.read("coefficient_tests(made)"))
    dropped = table["estimable"] == 0
    table["note"] = RESTRICTED if dropped.any() else ""
    fit.coefficients = _named_tests(fitting, script, named, table)
    if any(test.statistic is not None and test.p is None for test in fit.coefficients):
        fit.cautions.append("R could not compute degrees of freedom, so there are no p-values.")
    if dropped.any():
        fitting.note(
            "dropped_terms",
            f"The data cannot estimate {', '.join(table['term'][dropped])}. The other terms assume "
            "that these are zero, so they do not mean what they would in the full design.",
        )
    # Simplifying took these out, and a reader will still look for them.
    fit.coefficients += [
        Coefficient(term=name, meaning=own.meaning, note=NOT_TESTABLE, flags=["not_testable"])
        for name, own in name_terms(script.formula, script.levels, script.coding).items()
        if name not in named and set(own.contrasted) & set(fitting.inert)
    ]


def _omnibus(fitting: Fitting, script: RegressionScript, named: dict[str, Named]) -> None:
    by_parts = {frozenset(v.render(script.r_name) for v in own.term): own for own in named.values()}
    if (table := pd.DataFrame(fitting.read("omnibus_tests(made)"))).empty:
        return
    own = [by_parts[frozenset(term.split(":"))] for term in table["term"]]
    table["term"] = table["term"].map(script.study_names)
    table.loc[[bool(set(found.contrasted) & set(fitting.inert)) for found in own], "testable"] = 0
    tests = zip(fitting.tests(table, DROPPED), own, strict=True)
    fitting.fit.omnibus = [Omnibus(**test) for test, found in tests if found.contrasted]


def _values(data: pd.DataFrame, variable: Variable) -> pd.Series:
    return pd.Series(_FUNCTIONS.get(variable.function, np.asarray)(data[variable.column]))


def _at_mean(fitting: Fitting, script: RegressionScript, named: dict[str, Named]) -> None:
    """Zero can lie far outside a covariate's range, as for a year."""
    means = {
        f"{v.render(str)} = 0": f"the mean {v.render(str)} of {_values(fitting.data, v).mean():.5g}"
        for own in named.values()
        for v in own.term
        if v.column not in script.levels and v.function not in ("scale", "poly")
    }

    def moved(meaning: str) -> str:
        difference, at, held = meaning.partition(", at ")
        parts = re.split(r", (?!\d\))", held)  # not at the comma of a lag
        return difference + at + ", ".join(means.get(part, part) for part in parts)

    if all(moved(own.meaning) == own.meaning for own in named.values()):
        return
    if not (table := pd.DataFrame(fitting.read("tests_at_mean(made)"))).empty:
        fitting.fit.at_mean = [
            test.model_copy(update={"meaning": moved(test.meaning)})
            for test in _named_tests(fitting, script, named, table)
            if moved(test.meaning) != test.meaning
        ]


def _comparison_points(
    data: pd.DataFrame, formula: Formula, script: RegressionScript
) -> dict[str, float]:
    """Return where each covariate is at its mean, on the scale on which the formula has it."""
    points: dict[str, float] = {}
    for variable in (v for term in formula.fixed for v in term if v.column not in script.levels):
        values = data[variable.column].astype(float)
        # Like a factor's levels, two values count equally.
        values = values.drop_duplicates() if values.nunique() == 2 else values
        if variable.function.startswith("log"):
            point = np.exp(np.log(values).mean())
        else:
            point = np.sqrt(values).mean() ** 2 if variable.function == "sqrt" else values.mean()
        points.setdefault(variable.column, float(point))
    return points


def _compare(
    fitting: Fitting, script: RegressionScript, formula: Formula, entry: Comparison
) -> None:
    start = len(fitting.fit.contrasts)
    fitting.run(script.comparison(entry))
    call = f'comparison_tests(made, comparison, "{entry.adjust}")'
    fitting.compare(entry, script, call, "comparison@grid", DROPPED)
    terms = [{variable.column for variable in term} for term in formula.fixed]
    points = [
        f"{column} = {value:.5g}"
        for column, value in script.at.items()
        if any({column, entry.compare} <= term for term in terms)
    ]
    for test in fitting.fit.contrasts[start:] if points else []:
        test.note = test.note or f"at {', '.join(points)}"
