"""Write a fit as plain R. The workflow runs this very text, and saves it as refit.R."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import pandas as pd

from headwise.formula import Formula, Term, Variable
from headwise.selection import Where
from headwise.stats.coding import contrasts
from headwise.stats.results import Comparison

# R's keywords, and the names of the columns that emmeans adds to its own tables.
_TAKEN = {
    *("if", "else", "repeat", "while", "function", "for", "next", "break", "in", "TRUE", "FALSE"),
    *("NULL", "Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
    *("contrast", "estimate", "SE", "df", "emmean", "statistic", "p", "p_adjusted", "data", "fit"),
}

HEADER = """\
# The fit in this folder, in plain R. Run it with: Rscript refit.R
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
path <- file.path(dirname(gsub("~+~", " ", script[1], fixed = TRUE)), "data.csv")
if (!file.exists(path)) path <- "data.csv"
"""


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
            stem = "_".join(re.findall(r"[A-Za-z][A-Za-z0-9]*", column)) or "column"
            names[column] = column if plain else f"{stem}_{number}_"
        return names

    def study_names(self, term: str) -> str:
        """Return an R term with the study's own column names."""
        for column, name in self.names.items():
            if name != column:
                term = column.join(re.split(rf"(?<![\w.\[]){name}", term))
        return term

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

    def _coding(self, column: str) -> list[str]:
        name, columns = self.names[column], contrasts(self.levels[column], self.coding)
        weights = ", ".join(repr(weight) for contrast in columns for weight in contrast.weights)
        labels = string_vector(contrast.suffix for contrast in columns)
        return [
            f"contrasts(data${name}) <- matrix(c({weights}), ncol = {len(columns)}, "
            f"dimnames = list(NULL, {labels}))"
        ]

    def fit(self, formula: Formula) -> str:
        lines, formula = self._numeric_slopes(formula)
        text = formula.render(lambda column: self.names.get(column, column))
        if not formula.random:
            call = f"glm({text}, binomial, data)" if self.binomial else f"lm({text}, data)"
        elif self.binomial:
            control = 'glmerControl(optimizer = "bobyqa")'
            call = f"glmer({text}, data, binomial, control = {control})"
        else:
            call = f"lmer({text}, data, REML = TRUE)"
        return "\n".join([*lines, f"fit <- {call}"])

    def _numeric_slopes(self, formula: Formula) -> tuple[list[str], Formula]:
        """lme4's || separates the slopes of numbers only, so give it each factor's codes."""
        lines: dict[str, None] = {}

        def codes(variable: Variable) -> list[Variable]:
            if variable.column not in self.levels:
                return [variable]
            name, numbers = self.names[variable.column], range(1, len(self.levels[variable.column]))
            for n in numbers:
                code = f"unname(contrasts(data${name})[as.integer(data${name}), {n}])"
                lines[f"data${name}_code{n} <- {code}"] = None
            return [Variable(f"{name}_code{n}") for n in numbers]

        def coded(terms: Sequence[Term]) -> tuple[Term, ...]:
            return tuple(choice for term in terms for choice in product(*map(codes, term)))

        random = [e if e.correlated else replace(e, slopes=coded(e.slopes)) for e in formula.random]
        return list(lines), replace(formula, random=tuple(random))

    def comparison(self, entry: Comparison) -> str:
        """Set `comparison` to one Holm family."""
        compare, within = self.names[entry.compare], [self.names[c] for c in entry.within]
        by = f" | {' * '.join(within)}" if within else ""
        # Left to itself, emmeans changes its method above 3,000 rows or without pbkrtest.
        linear_mixed = self.formula.random and not self.binomial
        method = ', lmer.df = "satterthwaite", lmerTest.limit = Inf' if linear_mixed else ""
        means = f"emmeans(fit, ~ {compare}{by}, nesting = NULL{method})"
        return f'comparison <- contrast({means}, "pairwise")'

    def whole(self, formula: Formula, comparisons: Sequence[Comparison]) -> str:
        """Return refit.R. `formula` is the one that was fitted, after any simplification."""
        summary = "print(summary(fit), correlation = FALSE)\nprint(coef(summary(fit)), digits = 10)"
        show = 'print(summary(comparison, by = NULL, adjust = "holm"))'
        parts = [HEADER + self.preparation(), f"{self.fit(formula)}\n{summary}"]
        parts += [f"{self.comparison(entry)}\n{show}" for entry in comparisons]
        return "\n\n".join(parts) + "\n"
