"""A linear or logistic model, mixed or not, with its pairwise comparisons."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal, Self

import pandas as pd

from headwise.analyses.in_r import InR
from headwise.formula import Formula
from headwise.selection import OUTCOME_LEVELS, describe_cell
from headwise.stats.coding import CODINGS
from headwise.stats.fit import Fitting
from headwise.stats.regress import regress
from headwise.stats.results import Comparison, Fit
from headwise.stats.simplify import RULE

if TYPE_CHECKING:
    from headwise.plan.analysis_check import AnalysisCheck
    from headwise.study.schema import Analysis


class Regression(InR):
    unused_keys = ("permutations", "seed")
    has_terms = True

    kind: Literal["regression"] = "regression"
    simplify: bool = False

    @classmethod
    def is_asked_by(cls, analysis: Analysis) -> bool:
        return True

    @classmethod
    def plan(cls, check: AnalysisCheck, formula: Formula, data: pd.DataFrame) -> Self:
        analysis, factors = check.analysis, check.factors(formula)
        for column in analysis.follow_up or []:
            check.require_factor(column, formula, "follow_up")
        comparisons = check.comparisons(formula)
        if analysis.comparisons is None:
            comparisons = [_within_its_partners(factor, factors, formula) for factor in factors]
        _check_terms(check, formula, data)
        if check.sound and check.family != "binomial" and not analysis.simplify:
            _warn_of_saturation(check, formula, data)
        _warn_of_empty_cells(check, [factor for factor in factors if factor in data], data)
        check.warn_of_pooling([formula.columns], data)
        _warn_of_repeats(check, formula, data)
        return cls(
            formula=formula.render(),
            levels=check.levels,
            where=check.where,
            cautions=check.cautions,
            coding=analysis.coding,
            comparisons=comparisons,
            follow_up=analysis.follow_up or [],
            family=check.family,
            simplify=analysis.simplify,
        )

    def fit(self, fitting: Fitting) -> None:
        regress(fitting, self.coding, self.simplify, self.comparisons)

    def method(self, result: Fit) -> str:
        return f"{result.formula}, as a {result.method}, factors {CODINGS[self.coding]}"

    def method_notes(self) -> list[str]:
        unadjusted = "Follow-up fits within one level of a factor were not adjusted."
        return [RULE] * self.simplify + super().method_notes() + [unadjusted] * bool(self.follow_up)


def _within_its_partners(factor: str, factors: list[str], formula: Formula) -> Comparison:
    terms = [{variable.column for variable in term} for term in formula.fixed]
    partners = [b for b in factors if b != factor and any({factor, b} <= term for term in terms)]
    return Comparison(compare=factor, within=partners)


def _check_terms(check: AnalysisCheck, formula: Formula, data: pd.DataFrame) -> None:
    if check.family == "binomial" and (
        not check.measure.measure.binary or formula.response.function
    ):
        check.error("family", "binomial needs a value of 0 or 1, as accuracy and predictions have.")
    slopes = [term for effect in formula.random for term in effect.slopes]
    for variable in {variable for term in [*formula.fixed, *slopes] for variable in term}:
        if variable.function and variable.column in check.levels:
            check.error("formula", f"{variable.render()} needs a number, not a factor.")
        elif variable.function.startswith(("log", "sqrt")):
            values = data[variable.column]
            undefined = values < 0 if variable.function == "sqrt" else values <= 0
            message = f"{variable.render()} is undefined for this value. Change it, or the formula."
            check.design.table.error(variable.column, message, data["row"][undefined])
    for effect in formula.random:
        if set(effect.group) & set(OUTCOME_LEVELS):
            continue
        count, group = data.groupby(list(effect.group)).ngroups, ":".join(effect.group)
        if count < 2:
            check.error("formula", f"{group} has one level, so it cannot be a random effect.")
        elif count == len(data):
            check.error("formula", f"{group} has one row per level. Remove its random effect.")


def _warn_of_saturation(check: AnalysisCheck, formula: Formula, data: pd.DataFrame) -> None:
    """lmer refuses a term with as many random effects as rows; say so before the models run."""
    parts = {"": (formula, data)}
    for factor in set(check.analysis.follow_up or []) & set(data.columns):
        parts[f" within {factor}"] = formula.without(factor), data[data[factor] == data[factor][0]]
    for name, (own, rows) in sorted(parts.items()):
        for effect in own.random:
            widths = ([len(check.levels.get(v.column, "..")) - 1 for v in t] for t in effect.slopes)
            each = effect.intercept + sum(map(math.prod, widths))
            known = effect.correlated and set(effect.group) <= set(rows.columns)
            if known and (count := each * rows.groupby(list(effect.group)).ngroups) >= len(rows):
                check.design.file.warn(
                    (*check.key, "formula"),
                    f"the fit{name} has {count} random effects for {len(rows)} rows, so R will "
                    'refuse it. Remove the highest slope, or add "simplify: true".',
                )


def _warn_of_empty_cells(check: AnalysisCheck, factors: list[str], data: pd.DataFrame) -> None:
    if not factors:
        return
    cells = pd.MultiIndex.from_product([check.levels[c] for c in factors], names=factors)
    if len(empty := cells.difference(pd.MultiIndex.from_frame(data[factors]), sort=False)):
        shown = "; ".join(describe_cell(dict(zip(factors, c, strict=True))) for c in empty[:4])
        check.design.file.warn(check.key, f"{len(empty)} of {len(cells)} cells are empty: {shown}.")


def _warn_of_repeats(check: AnalysisCheck, formula: Formula, data: pd.DataFrame) -> None:
    """Rows that repeat one observation shrink the standard errors for nothing."""
    measure, untrained = check.measure.measure, "0" in set(data["epoch"])
    if data["seed"].nunique() > 1 and untrained and not measure.binary:
        check.caution("At epoch 0 all seeds are one pretrained model, whose values repeat.")
    if measure.of_classifier and untrained:
        check.caution("It includes epoch 0, where the classifier is random and scores by chance.")
    once, model = data.drop_duplicates("row"), data["model"].iloc[0]
    links = (link for link in check.measure.links if link.model == model and link.keys)
    asked = {link.row: str((link.keys, link.regions)) for link in links}
    own = [column for column in formula.columns if column in once and column != "row"]
    questions = [asked.get(row, str(row)) for row in once["row"]]
    twins = once[list(dict.fromkeys(["item", *own]))].assign(**{" asked": questions})
    if repeats := int(twins.duplicated().sum()):
        check.caution(
            f"{repeats} of its {len(once)} rows repeat another row's sentence, words, item and "
            'cell, which makes the standard errors too small. Keep one of each with "where".'
        )
