"""Make a regression's fit in R, simplifying it if asked to."""

import re

import pandas as pd

from headwise.formula import Formula
from headwise.problems import counted
from headwise.stats import simplify
from headwise.stats.cautions import NOT_CONVERGED, SINGULAR
from headwise.stats.design import repeated
from headwise.stats.fit import Fitting
from headwise.stats.r_script import RegressionScript
from headwise.stats.results import Step
from headwise.stats.slopes import Slopes, term_name

# Beyond this, in log-odds, nearly every group is taken to be always right or always wrong.
EXTREME_SD = 5
# These say nothing of the model, so they are no reason to report a simpler one.
_OF_THE_MACHINE = (
    "(?i)allocate|bad_alloc|memory|cannot open|no space|input/output|time limit|interrupt|"
    "no package called|unable to load|lazy-load|could not find function"
)


def reduce_to_design(fitting: Fitting) -> Formula:
    """Keep one row of each input, and return the part of the formula that these can support."""
    formula, steps = fitting.formula, fitting.fit.steps
    for factor in fitting.inert:
        steps.append(Step(formula=formula.render(), why=f"the model cannot see {factor}"))
        formula = formula.without(factor)
    # Items that share an input each keep it, or the design would lose its balance.
    again = repeated(fitting.data, formula, ["item"] * bool(formula.random))
    if count := int(again.sum()):
        fitting.note(
            "rows_merged",
            f"The fit leaves out {counted(count, 'row')} of {len(again):,}, in which the model "
            "sees the same as in an earlier row.",
        )
        fitting.keep(fitting.data[~again])
    for simpler, why in simplify.identifiable(formula, fitting.data, fitting.declared):
        steps.append(Step(formula=formula.render(), why=why))
        formula = simpler
    return formula


def estimate(
    fitting: Fitting, script: RegressionScript, formula: Formula, may_simplify: bool
) -> Formula:
    """Leave the fit in R, and return the formula that was fitted in the end."""
    fit = fitting.fit
    while True:
        attempt = fitting.r.run(script.fit(formula))
        state = {} if attempt.error else fitting.read("diagnose(fit)")
        singular = bool(state and state["singular"][0])
        converged = bool(state and state["converged"][0])
        if not may_simplify or re.search(_OF_THE_MACHINE, attempt.error):
            break
        simpler, why = _next_step(fitting, script, formula, bool(state), singular, converged)
        if simpler == formula:
            break
        fit.steps.append(Step(formula=formula.render(), why=attempt.error or why))
        formula = simpler
    fit.formula = formula.render()
    fitting.script = script.up_to_fit(formula)
    fitting.heed(attempt)
    if fit.steps:
        fitting.note("simplified", f"The formula was simplified, to {fit.formula}.")
    if singular:
        fitting.note("singular", SINGULAR)
    if not converged:
        fitting.note("not_converged", NOT_CONVERGED)
    if script.binomial and (spread := state["largest_sd"][0]) > EXTREME_SD:
        fit.flags.append("extreme_variance")
        fitting.doubt(
            f"A random effect has an SD of {spread:.1f} log-odds, since most of its groups are "
            "always right or always wrong. The fit's estimates and tests fail there: go by the "
            "by-item test."
        )
    return formula


def _next_step(
    fitting: Fitting,
    script: RegressionScript,
    formula: Formula,
    fitted: bool,
    singular: bool,
    converged: bool,
) -> tuple[Formula, str]:
    slopes = Slopes(fitting.data, formula, script.levels)
    saturated = [effect.group for effect in formula.random if slopes.saturates(effect)]
    if (converged and not singular and not saturated) or not any(e.slopes for e in formula.random):
        return formula, ""
    why = "singular" if singular else "did not converge"
    why = "unidentifiable: no residual is left" if saturated else why
    if (looser := simplify.uncorrelated(formula, script.levels)) != formula:
        return looser, why
    shares = _variance_shares(fitting, script, formula) if fitted else {}
    dropped = simplify.unsupported(formula, shares, saturated, converged)
    names = ", ".join(term_name(term) for _, term in dropped)
    return simplify.without_slopes(formula, dropped), f"{why}; too little variance for {names}"


def _variance_shares(
    fitting: Fitting, script: RegressionScript, formula: Formula
) -> dict[simplify.Slope, float]:
    """Return the largest share among each slope's columns."""
    found = pd.DataFrame(fitting.read("variance_shares(fit)"))
    shares = {}
    for effect in formula.random:
        group = {script.r_name(column) for column in effect.group}
        own = found[[set(name.split(":")) == group for name in found["group"]]]
        # R orders an interaction's parts in its own way, and numbers a polynomial's columns.
        parts = [set(re.sub(r"\)\d", ")", name).split(":")) for name in own["column"]]
        for term in effect.slopes:
            codes = script.codes(term, effect, formula)
            names = [{variable.render(script.r_name) for variable in code} for code in codes]
            shares[effect.group, term] = float(own["share"][[p in names for p in parts]].max())
    return shares
