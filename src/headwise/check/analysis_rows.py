"""Check that an analysis's rows can support its method."""

import math
from dataclasses import dataclass, field

import pandas as pd

from headwise.check.design import RUN_COLUMNS, Design
from headwise.check.measures import MeasurePlan
from headwise.formula import Formula
from headwise.selection import OUTCOME_LEVELS, describe_cell
from headwise.stats.scan_design import scan_obstacle
from headwise.study.schema import Analysis


@dataclass
class AnalysisCheck:
    design: Design
    name: str
    analysis: Analysis
    measure: MeasurePlan
    levels: dict[str, list[str]] = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)
    sound: bool = True

    def error(self, key: str, message: str) -> None:
        self.sound = False
        self.design.file.error(("analyses", self.name, *filter(None, [key])), message)

    def caution(self, message: str) -> None:
        self.cautions.append(message)
        self.design.file.warn(("analyses", self.name), message)


def check_constant_within_items(checker: AnalysisCheck, formula: Formula) -> bool:
    """A prediction has one value per item, so it has no one value of a column that varies there."""
    design, rows = checker.design, checker.measure.table_rows
    for key, columns in (("formula", formula.columns), ("where", checker.analysis.where)):
        for column in columns:
            if column in RUN_COLUMNS or not (column in design.frame or design.table.has(column)):
                continue
            cells = design.frame[column] if column in design.frame else design.table.column(column)
            if cells.loc[rows].groupby(design.frame["item"].loc[rows]).nunique().gt(1).any():
                message = f"{column} varies within an item, and a prediction is one per item."
                checker.error(key, f"{message} Take it out.")
    return checker.sound


def _warn_of_saturation(checker: AnalysisCheck, formula: Formula, data: pd.DataFrame) -> None:
    """lmer refuses a term with as many random effects as rows; say so before the models run."""
    parts = {"": (formula, data)}
    for factor in set(checker.analysis.follow_up or []) & set(data.columns):
        parts[f" within {factor}"] = formula.without(factor), data[data[factor] == data[factor][0]]
    for name, (own, rows) in sorted(parts.items()):
        for effect in own.random:
            widths = (
                [len(checker.levels.get(v.column, "..")) - 1 for v in t] for t in effect.slopes
            )
            each = effect.intercept + sum(map(math.prod, widths))
            known = effect.correlated and set(effect.group) <= set(rows.columns)
            if known and (count := each * rows.groupby(list(effect.group)).ngroups) >= len(rows):
                checker.design.file.warn(
                    ("analyses", checker.name, "formula"),
                    f"the fit{name} has {count} random effects for {len(rows)} rows, so R will "
                    'refuse it. Remove the highest slope, or add "simplify: true".',
                )


def check_regression(checker: AnalysisCheck, formula: Formula, data: pd.DataFrame) -> None:
    binomial = checker.analysis.family == "binomial" or (
        checker.measure.binary and not checker.analysis.family
    )
    if binomial and (not checker.measure.binary or formula.response.function):
        checker.error(
            "family", "binomial needs a value of 0 or 1, as accuracy and predictions have."
        )
    slopes = [term for effect in formula.random for term in effect.slopes]
    for variable in {variable for term in [*formula.fixed, *slopes] for variable in term}:
        if variable.function and variable.column in checker.levels:
            checker.error("formula", f"{variable.render()} needs a number, not a factor.")
        elif variable.function.startswith(("log", "sqrt")):
            values = data[variable.column]
            undefined = values < 0 if variable.function == "sqrt" else values <= 0
            message = f"{variable.render()} is undefined for this value. Change it, or the formula."
            checker.design.table.error(variable.column, message, data["row"][undefined])
    for effect in formula.random:
        if set(effect.group) & set(OUTCOME_LEVELS):
            continue
        count, group = data.groupby(list(effect.group)).ngroups, ":".join(effect.group)
        if count < 2:
            checker.error("formula", f"{group} has one level, so it cannot be a random effect.")
        elif count == len(data):
            checker.error("formula", f"{group} has one row per level. Remove its random effect.")
    if checker.sound and not binomial and not checker.analysis.simplify:
        _warn_of_saturation(checker, formula, data)
    factors = [column for column in formula.fixed_columns if column in checker.levels]
    if known := [column for column in factors if column in data]:
        cells = pd.MultiIndex.from_product([checker.levels[c] for c in known], names=known)
        empty = cells.difference(pd.MultiIndex.from_frame(data[known]), sort=False)
        if len(empty):
            shown = "; ".join(describe_cell(dict(zip(known, c, strict=True))) for c in empty[:4])
            key = ("analyses", checker.name)
            checker.design.file.warn(key, f"{len(empty)} of {len(cells)} cells are empty: {shown}.")


def check_scan(checker: AnalysisCheck, formula: Formula, data: pd.DataFrame) -> None:
    if checker.measure.spec.kind not in ("attention", "preference"):
        obstacle = "only attention and preference have a value at every head"
    elif set(formula.columns) & set(OUTCOME_LEVELS):
        obstacle = "an outcome is not assigned within items, so it cannot be permuted"
    elif data["model"].nunique() > 1:
        obstacle = 'different models do not share heads; choose one with "where: {model: …}"'
    else:
        obstacle = scan_obstacle(formula, checker.levels, data)
    if obstacle:
        checker.error("heads", f"the by-item permutation test cannot be used: {obstacle}.")


def warn_of_repeats(
    checker: AnalysisCheck, formula: Formula, data: pd.DataFrame, kind: str
) -> None:
    """Rows that repeat one observation shrink the standard errors for nothing."""
    tested = [formula.columns]
    if kind == "welch":
        tested = [[own.compare, *(own.within or [])] for own in checker.analysis.comparisons or []]
    for column in ("model", "epoch", "seed"):
        if data[column].nunique() > 1 and any(column not in columns for columns in tested):
            checker.caution(
                f"It pools {data[column].nunique()} levels of {column}, so each sentence counts "
                f'more than once. Put {column} in every test, or choose one with "where".'
            )
    if kind != "regression":
        return
    if data["seed"].nunique() > 1 and "0" in set(data["epoch"]) and not checker.measure.binary:
        checker.caution("At epoch 0 all seeds are one pretrained model, whose values repeat.")
    if checker.measure.spec.kind == "accuracy" and "0" in set(data["epoch"]):
        checker.caution("It includes epoch 0, where the classifier is random and scores by chance.")
    once = data.drop_duplicates("row")
    if links := next(iter(checker.measure.links.values()), None):
        asked = once["row"].map(lambda row: str(links.rows.get(row, row)))
        own = [column for column in formula.columns if column in once and column != "row"]
        twins = once[list(dict.fromkeys(["item", *own]))].assign(**{" asked": asked})
        if repeats := int(twins.duplicated().sum()):
            checker.caution(
                f"{repeats} of its {len(once)} rows repeat another row's sentence, words, item and "
                'cell, which makes the standard errors too small. Keep one of each with "where".'
            )
