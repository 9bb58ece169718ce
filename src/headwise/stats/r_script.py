"""Write a fit as plain R. The workflow runs this very text, and saves it as refit.R."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import pandas as pd

from headwise.formula import Formula, RandomEffect, Term, Variable
from headwise.selection import Where
from headwise.stats.by_item import BY_ITEM
from headwise.stats.coding import contrasts
from headwise.stats.further_tests import FURTHER_TESTS
from headwise.stats.results import Comparison

# R's keywords, and the names of the columns that emmeans adds to its own tables.
_TAKEN = {
    *("if", "else", "repeat", "while", "function", "for", "next", "break", "in", "TRUE", "FALSE"),
    *("NULL", "Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
    *("contrast", "estimate", "SE", "df", "emmean", "statistic", "p", "p_adjusted", "data", "fit"),
    *("t.ratio", "z.ratio", "p.value", "null", "leverage"),
}

HEADER = """\
# The fit in this folder, in plain R. Run it with: Rscript refit.R
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
path <- file.path(dirname(gsub("~+~", " ", script[1], fixed = TRUE)), "data.csv")
if (!file.exists(path)) path <- "data.csv"
if (exists("path_of_part")) path <- path_of_part
"""
# lme4 would skip its checks of convergence on large fits. Slopes are checked by the design instead.
_CHECKS = (
    "calc.derivs = TRUE, check.conv.nobsmax = Inf, check.conv.nparmax = Inf, "
    'check.nobs.vs.nRE = "ignore"'
)
_NO_CHECKS = 'calc.derivs = FALSE, check.conv.singular = "ignore", check.nobs.vs.nRE = "ignore"'
_PRIOR = """\
# A normal prior with an SD of 3 on each cell's log-odds, whatever the coding.
prior <- 9 * nrow(unique(x)) / ncol(x) * solve(crossprod(unique(x)))"""
_FIRTH = """\
# Firth's penalty: each row gains half its leverage as a success, and half as a failure.
data$leverage <- ncol(x) / nrow(x)
for (round in 1:200) {{
  model <- cbind(value + leverage / 2, 1 - value + leverage / 2) ~ {fixed}
  fit <- suppressWarnings(glm(model, binomial, data, epsilon = 1e-12))
  leverage <- hat(x * sqrt(fitted(fit) * (1 - fitted(fit))), intercept = FALSE)
  if (max(abs(leverage - data$leverage)) < 1e-9) break
  data$leverage <- leverage
}}"""
_SHOW = """\
if (interactive() && is.null(made$covariance)) plot_residuals(fit)
print(omnibus_tests(made))
tests <- coefficient_tests(made)
print(tests)
if (any(vapply(model.frame(made$fit)[-1], is.numeric, NA))) print(tests_at_mean(made))
reported <- as.matrix(tests[c("estimate", "se", "df", "statistic", "p")])
dimnames(reported) <- list(tests$term, c("Estimate", "Std. Error", "df", "statistic", "p"))
print(reported, digits = 10)"""


def r_string(text: str) -> str:
    """Quote in ASCII alone, so that the script means the same in any locale and stays text."""

    def escape(match: re.Match[str]) -> str:
        return f"\\{match[0]}" if match[0] in '"\\' else f"\\U{{{ord(match[0]):x}}}"

    return '"' + re.sub(r'["\\]|[^ -~]', escape, text) + '"'


def string_vector(texts: Iterable[str]) -> str:
    quoted = ", ".join(map(r_string, texts))
    return f"c({quoted})" if quoted else "NULL"


@dataclass
class RScript:
    formula: Formula
    levels: Where

    @cached_property
    def names(self) -> dict[str, str]:
        """Give each column a name that needs no backticks, which emmeans handles badly."""
        names = {"value": "value"}
        for number, column in enumerate(self.formula.columns, 1):
            plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", column) and column not in _TAKEN
            made_here = re.search(r"_(\d+_|code\d+|is\d+)$", column)
            stem = "_".join(re.findall(r"[A-Za-z][A-Za-z0-9]*", column)) or "column"
            names[column] = column if plain and not made_here else f"{stem}_{number}_"
        return names

    def r_name(self, column: str) -> str:
        return "value" if column == self.formula.response.column else self.names.get(column, column)

    def study_names(self, term: str) -> str:
        """Return an R term with the study's own column names."""
        columns = {name: column for column, name in self.names.items() if name != column}
        names = "|".join(sorted(columns, key=len, reverse=True)) or "(?!)"
        return re.sub(rf"(?<![\w.\[])(?:{names})", lambda match: columns[match[0]], term)

    def data(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = dict.fromkeys(["row", "item", *self.formula.columns, "value"])
        return frame[list(columns)].rename(columns=self.names)

    def preparation(self) -> str:
        """Read `path` into `data`, with the study's level order and coding."""
        lines = [
            "suppressPackageStartupMessages({ library(lmerTest); library(emmeans) })",
            'data <- read.csv(path, colClasses = "character", na.strings = character(), '
            'encoding = "UTF-8")',
        ]
        for column, name in self.names.items():
            note = f"  # the study's {r_string(column)}" if name != column else ""
            if column in self.levels:
                levels = string_vector(self.levels[column])
                lines.append(f"data${name} <- factor(data${name}, levels = {levels}){note}")
                lines += self._coding(column)
            elif column == "value" or column in self.formula.predictors:
                lines.append(f"data${name} <- as.numeric(data${name}){note}")
            else:
                lines.append(f"data${name} <- factor(data${name}, unique(data${name})){note}")
        return "\n".join(lines)

    def _coding(self, column: str) -> list[str]:
        return []


@dataclass
class RegressionScript(RScript):
    coding: str
    binomial: bool
    ordinal: bool = False
    penalised: bool = False
    at: Mapping[str, float] = field(default_factory=dict)
    """The value of each covariate at which comparisons are made."""

    def _coding(self, column: str) -> list[str]:
        name, columns = self.names[column], contrasts(self.levels[column], self.coding)
        weights = ", ".join(repr(weight) for contrast in columns for weight in contrast.weights)
        labels = string_vector(contrast.suffix for contrast in columns)
        return [
            f"contrasts(data${name}) <- matrix(c({weights}), ncol = {len(columns)}, "
            f"dimnames = list(NULL, {labels}))"
        ]

    def fixed_design(self, formula: Formula) -> str:
        return f"model.matrix(~ {formula.render_fixed(self.r_name)}, data)"

    def fit(self, formula: Formula) -> str:
        lines, formula = self.numeric_slopes(formula)
        return "\n".join([*lines, self.call(formula)])

    def call(self, formula: Formula, to_predict: bool = False) -> str:
        """A fit that is made only to predict needs no tests, and so none of their derivatives."""
        text, lines = formula.render(self.r_name), []
        checks = _NO_CHECKS if to_predict else _CHECKS
        if self.ordinal:
            kind, model = "clmm" if formula.random else "clm", text.partition("~")[2]
            return f"fit <- ordinal::{kind}(ordered(value) ~{model}, data = data)"
        if self.penalised:
            lines += [
                f"x <- {self.fixed_design(formula)}",
                "x <- x[, qr(x)$pivot[seq_len(qr(x)$rank)], drop = FALSE]",
            ]
        if not formula.random and self.penalised:
            return "\n".join([*lines, _FIRTH.format(fixed=formula.render_fixed(self.r_name))])
        if not formula.random:
            call = f"glm({text}, binomial, data)" if self.binomial else f"lm({text}, data)"
        elif self.binomial:
            control = f'control = glmerControl(optimizer = "bobyqa", {checks})'
            call = f"glmer({text}, data, binomial, {control})"
            if self.penalised:
                lines.append(_PRIOR)
                priors = "cov.prior = NULL, fixef.prior = normal(cov = prior)"
                call = f"blme::bglmer({text}, data, binomial, {control}, {priors})"
        elif to_predict:
            call = f"lme4::lmer({text}, data, REML = FALSE, control = lmerControl({checks}))"
        else:
            call = f"lmer({text}, data, REML = TRUE, control = lmerControl({_CHECKS}))"
        return "\n".join([*lines, f"fit <- {call}"])

    def codes(self, term: Term, effect: RandomEffect, formula: Formula) -> list[Term]:
        """lme4's || separates the slopes of numbers only, so it gets each factor's codes. Where
        the group has no intercept, the first factor has a code for each level instead."""
        has_intercept = any(own.intercept and own.group == effect.group for own in formula.random)
        factors = (own for own in effect.slopes if len(own) == 1 and own[0].column in self.levels)
        by_level = not has_intercept and term == next(factors, None)

        def of(variable: Variable) -> list[Variable]:
            if variable.column not in self.levels:
                return [variable]
            name, count = self.names[variable.column], len(self.levels[variable.column])
            stem = f"{name}_is" if by_level else f"{name}_code"
            return [Variable(f"{stem}{n}") for n in range(1, count + by_level)]

        return list(product(*map(of, term)))

    def numeric_slopes(self, formula: Formula) -> tuple[list[str], Formula]:
        lines: dict[str, None] = {}
        random = []
        for effect in formula.random:
            if not effect.correlated:
                coded = [own for term in effect.slopes for own in self.codes(term, effect, formula)]
                effect = replace(effect, slopes=tuple(coded))
                for code in (
                    v.column for term in coded for v in term if v.column not in self.names
                ):
                    name, kind, n = re.findall(r"(.*)_(code|is)(\d+)", code)[0]
                    level = f"as.integer(data${name})"
                    own = f"unname(contrasts(data${name})[{level}, {n}])"
                    lines[
                        f"data${code} <- {own if kind == 'code' else f'1 * ({level} == {n})'}"
                    ] = None
            random.append(effect)
        return list(lines), replace(formula, random=tuple(random))

    def comparison(self, entry: Comparison) -> str:
        """Set `comparison` to one family."""
        compare, within = self.names[entry.compare], [self.names[c] for c in entry.within]
        arguments = [
            f"~ {compare}" + (f" | {' * '.join(within)}" if within else ""),
            "nesting = NULL",
        ]
        if self.at:
            points = (f"{self.names[column]} = {value!r}" for column, value in self.at.items())
            arguments.append(f"at = list({', '.join(points)})")
        # Left to itself, emmeans changes its method above 3,000 rows or without pbkrtest.
        if not self.binomial:
            arguments.append('lmer.df = "satterthwaite", lmerTest.limit = Inf')
        order = self.levels[entry.compare]
        planned = (
            f"contrast_{n} = c({', '.join(repr(own[level]) for level in order)})"
            for n, own in enumerate(entry.weights.values(), 1)
        )
        method = f"list({', '.join(planned)})" if entry.weights else '"pairwise"'
        fit = "made$fit" if self.ordinal else "fit"
        return (
            f"comparison <- contrast(emmeans({fit}, data = data, {', '.join(arguments)}), {method})"
        )

    def up_to_fit(self, formula: Formula) -> str:
        summary = "print(summary(fit), correlation = FALSE)"
        return f"{HEADER}{self.preparation()}\n\n{self.fit(formula)}\n{summary}\n"

    def whole(self, formula: Formula, preparing: str, comparisons: Sequence[Comparison]) -> str:
        """Return refit.R. `formula` is the one that was fitted, after any simplification."""
        parts = [self.up_to_fit(formula), BY_ITEM, FURTHER_TESTS, f"{preparing}\n{_SHOW}"]
        parts += [
            f"{self.comparison(entry)}\n"
            f'print(cbind(comparison@grid, comparison_tests(made, comparison, "{entry.adjust}")))'
            for entry in comparisons
        ]
        return "\n\n".join(part.strip() for part in parts) + "\n"
