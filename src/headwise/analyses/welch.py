"""Welch's t tests between the levels of a factor, without a model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Self

import pandas as pd

from headwise.analyses.in_r import InR
from headwise.formula import Formula, Variable
from headwise.stats.fit import Fitting
from headwise.stats.r_script import HEADER, RScript, r_string, string_vector
from headwise.stats.results import Fit

if TYPE_CHECKING:
    from headwise.plan.analysis_check import AnalysisCheck
    from headwise.study.schema import Analysis

UNTESTABLE = "not estimable: too few rows, or no variation"
_WELCH = """\
welch <- function(compare, within) {
  pairs <- combn(levels(data[[compare]]), 2)
  grid <- expand.grid(c(list(contrast = seq_len(ncol(pairs))), lapply(data[within], levels)))
  tests <- t(sapply(seq_len(nrow(grid)), function(i) {
    inside <- Reduce(`&`, lapply(within, function(f) data[[f]] == grid[i, f]), TRUE)
    sides <- split(data$value[inside], data[[compare]][inside])[pairs[, grid$contrast[i]]]
    test <- tryCatch(t.test(sides[[1]], sides[[2]]), error = function(e) NULL)
    if (is.null(test) || !is.finite(test$statistic)) return(rep(NA_real_, 5))
    c(-diff(test$estimate), test$stderr, test$parameter, test$statistic, test$p.value)
  }))
  colnames(tests) <- c("estimate", "SE", "df", "statistic", "p")
  grid$contrast <- paste(pairs[1, ], "-", pairs[2, ])[grid$contrast]
  cbind(grid, tests, p_adjusted = p.adjust(tests[, "p"], "holm"))
}"""


class Welch(InR):
    unused_keys = (
        *("formula", "family", "coding", "simplify", "follow_up"),
        *("heads", "permutations", "seed", "alternative_to"),
    )

    kind: Literal["welch"] = "welch"

    @classmethod
    def is_asked_by(cls, analysis: Analysis) -> bool:
        return analysis.test == "welch"

    @classmethod
    def formula_of(cls, check: AnalysisCheck) -> Formula | None:
        if not (entries := check.analysis.comparisons):
            check.error("", 'a Welch test needs "comparisons", such as [{compare: GP}].')
            return None
        named = (column for entry in entries for column in [entry.compare, *(entry.within or [])])
        terms = tuple((Variable(column),) for column in dict.fromkeys(named))
        return Formula(Variable("value"), terms, True, ())

    @classmethod
    def plan(cls, check: AnalysisCheck, formula: Formula, data: pd.DataFrame) -> Self:
        comparisons = check.comparisons(formula)
        check.warn_of_pooling([[own.compare, *own.within] for own in comparisons], data)
        return cls(
            formula=formula.render(),
            levels=check.levels,
            where=check.where,
            cautions=check.cautions,
            comparisons=comparisons,
            family=check.family,
        )

    def fit(self, fitting: Fitting) -> None:
        fit, script = fitting.fit, RScript(fitting.formula, fitting.declared)
        if fitting.binary and fitting.cells["mean"].isin([0, 1]).any():
            fit.flags.append("uniform_cells")
        fitting.start(script)
        fit.method = "Welch's two-sample t tests"
        calls = [
            f"tests <- welch({r_string(script.names[entry.compare])}, "
            f"{string_vector([script.names[column] for column in entry.within])})"
            for entry in self.comparisons
        ]
        shown = [f"{call}\nprint(tests, digits = 10)" for call in calls]
        fitting.script = "\n\n".join([HEADER + script.preparation(), _WELCH, *shown]) + "\n"
        fitting.run(_WELCH)
        for entry, call in zip(self.comparisons, calls, strict=True):
            fitting.run(call)
            fitting.compare(script, entry, "welch_table", UNTESTABLE)

    def summary(self) -> str:
        return "Welch tests"

    def method(self, result: Fit) -> str:
        return result.method
