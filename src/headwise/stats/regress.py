"""Estimate a regression in R, simplifying its random effects if asked to."""

import re
from collections.abc import Sequence

import pandas as pd

from headwise.formula import Formula
from headwise.selection import present_levels
from headwise.stats.cautions import NOT_CONVERGED, SINGULAR
from headwise.stats.cells import informative_rows
from headwise.stats.coding import term_meanings
from headwise.stats.fit import Fitting, NotEstimableError
from headwise.stats.r_script import RegressionScript
from headwise.stats.results import Coefficient, Comparison, Step
from headwise.stats.simplify import simpler_formulas

DROPPED = "not estimable: an empty cell, or the same as other terms"
RESTRICTED = "assumes that the terms that are not estimable are zero"
# These say nothing of the model, so they are no reason to report a simpler one.
_OF_THE_MACHINE = (
    "(?i)allocate|bad_alloc|memory|cannot open|no space|input/output|time limit|interrupt|"
    "no package called|unable to load|lazy-load|could not find function"
)


def regress(
    fitting: Fitting, coding: str, simplify: bool, comparisons: Sequence[Comparison]
) -> None:
    data, declared = fitting.data, fitting.declared
    levels = {column: present_levels(data, column, declared) for column in declared}
    informative = informative_rows(data, fitting.factors) | (not fitting.binary)
    script = RegressionScript(fitting.formula, levels, coding, fitting.binary)
    _refuse_unless_estimable(fitting, script, bool(informative.any()))
    fitting.start(script, informative.tolist())
    _coefficients(fitting, script, _fit(fitting, script, simplify, comparisons))
    for entry in comparisons:
        fitting.run(script.comparison(entry))
        fitting.compare(script, entry, "contrast_table", DROPPED)


def _refuse_unless_estimable(fitting: Fitting, script: RegressionScript, informative: bool) -> None:
    for column, levels in script.levels.items():
        if len(levels) == 1:
            raise NotEstimableError(f"Every row has {column} = {levels[0]}.")
    fitting.refuse_if_constant()
    if not informative:
        raise NotEstimableError("Every cell is all right or all wrong, so no log-odds is finite.")
    function, least = script.formula.response.function, fitting.data["value"].min()
    if (function.startswith("log") and least <= 0) or (function == "sqrt" and least < 0):
        raise NotEstimableError(f"{function}() is undefined for some of the values.")


def _fit(
    fitting: Fitting, script: RegressionScript, simplify: bool, comparisons: Sequence[Comparison]
) -> Formula:
    """Return the formula that was fitted in the end."""
    fit = fitting.fit
    candidates = list(simpler_formulas(script.formula)) if simplify else [script.formula]
    for formula in candidates:
        attempt = fitting.r.run(script.fit(formula))
        state = {} if attempt.error else fitting.read("diagnose(scope)")
        singular, converged = bool(state and state["singular"][0]), state and state["converged"][0]
        hopeless = formula is candidates[-1] or re.search(_OF_THE_MACHINE, attempt.error)
        if hopeless or (converged and not singular):
            break
        why = "singular" if singular else "did not converge"
        fit.steps.append(Step(formula=formula.render(), why=attempt.error or why))
    fit.formula, fitting.script = formula.render(), script.whole(formula, comparisons)
    fitting.heed(attempt)
    if fit.steps:
        fitting.note("simplified", f"The random effects were simplified, to {fit.formula}.")
    if singular:
        fitting.note("singular", SINGULAR)
    if not converged:
        fitting.note("not_converged", NOT_CONVERGED)
    return formula


def _coefficients(fitting: Fitting, script: RegressionScript, formula: Formula) -> None:
    fit, table = fitting.fit, pd.DataFrame(fitting.read("coefficient_table(scope, informative)"))
    fit.summary = "\n".join(fitting.read("summary_text(scope)")["text"])
    fit.method = _method(script, formula, table)
    if table["p"].isna().all():
        fit.cautions.append("R could not compute degrees of freedom, so there are no p-values.")
    table["term"] = table["term"].map(script.study_names)
    meanings = term_meanings(formula, script.levels, script.coding)
    table["meaning"] = [meanings.get(term, "") for term in table["term"]]
    dropped = table["estimate"].isna()
    table["note"] = RESTRICTED if dropped.any() else ""
    if dropped.any():
        fitting.note(
            "dropped_terms",
            f"The data cannot estimate {', '.join(table['term'][dropped])}. The other terms assume "
            "that these are zero, so they do not mean what they would in the full design.",
        )
    fit.coefficients = [Coefficient(**test) for test in fitting.withhold(table, DROPPED)]


def _method(script: RegressionScript, formula: Formula, table: pd.DataFrame) -> str:
    if not formula.random:
        return "logistic regression, Wald z tests" if script.binomial else "least squares, t tests"
    if script.binomial:
        return "logistic mixed model (Laplace approximation, bobyqa), Wald z tests"
    tests = "no degrees of freedom" if table["df"].isna().all() else "Satterthwaite's t tests"
    return f"linear mixed model (REML), {tests}"
