"""Resolve each analysis's columns, levels and comparisons, and plan its job."""

from dataclasses import replace

import pandas as pd

from headwise.check.analysis_rows import (
    AnalysisCheck,
    check_constant_within_items,
    check_regression,
    check_scan,
    warn_of_repeats,
)
from headwise.check.design import RESERVED, RUN_COLUMNS, Design
from headwise.check.measures import MeasurePlan
from headwise.check.scope import run_conditions, spell_where
from headwise.files import Json
from headwise.formula import Formula, FormulaError, Variable, parse_formula
from headwise.problems import suggest
from headwise.selection import OUTCOME_LEVELS, present_levels
from headwise.stimuli.grid import fold
from headwise.stimuli.table import looks_numeric
from headwise.study.schema import Analysis

FEW_VALUES = 5
_UNUSED_KEYS = {
    "regression": ("permutations", "seed"),
    "scan": ("family", "simplify", "follow_up", "comparisons", "alternative_to"),
    "welch": (
        *("formula", "family", "coding", "simplify", "follow_up"),
        *("heads", "permutations", "seed", "alternative_to"),
    ),
}


def plan_analysis(design: Design, name: str, measures: dict[str, MeasurePlan]) -> Json | None:
    analysis, key = design.file.study.analyses[name], ("analyses", name)
    design.file.entry("measures", analysis.measure, (*key, "measure"))
    kind = "welch" if analysis.test == "welch" else "scan" if analysis.heads else "regression"
    for unused in analysis.model_fields_set & set(_UNUSED_KEYS[kind]):
        design.file.error((*key, unused), f"has no effect in a {kind} analysis. Remove it.")
    formula = _formula(design, name, analysis, kind)
    rows = design.rows_where(analysis.where, (*key, "where"))
    if (measure := measures.get(analysis.measure)) is None:
        for column in formula.columns if formula else []:
            if column not in RUN_COLUMNS:
                design.cells(column, (*key, "formula"))
        return None
    scope = measure.scope
    where = spell_where(design, run_conditions(analysis.where), scope.levels, (*key, "where"))
    if formula is None:
        return None
    checker = AnalysisCheck(design, name, analysis, measure)
    if measure.spec.kind == "prediction" and not check_constant_within_items(checker, formula):
        return None
    data = scope.observations(where or {})
    data = data if rows is None else data[data["row"].isin(rows)]
    if data.empty:
        checker.error("where", f"leaves no row of the measure {analysis.measure}. Loosen it.")
        return None
    extra = _extra_columns(checker, formula, data["row"].unique())
    if not checker.sound or rows is None or where is None:
        return None
    data = data.merge(extra, on="row")
    _order_levels(checker, formula, data, where)
    comparisons = _comparisons(checker, formula, kind)
    if kind == "regression":
        check_regression(checker, formula, data)
    if kind == "scan" and checker.sound:
        check_scan(checker, formula, data)
    warn_of_repeats(checker, formula, data, kind)
    settings = {
        "kind": kind,
        "formula": formula.render(),
        "family": analysis.family or ("binomial" if measure.binary else "gaussian"),
        "levels": checker.levels,
        "where": where,
        "comparisons": comparisons,
        "follow_up": analysis.follow_up or [],
        "cautions": checker.cautions,
        **analysis.model_dump(include={"coding", "simplify", "permutations", "seed"}),
    }
    return {
        "settings": settings,
        "columns": design.store("columns", extra),
        **analysis.model_dump(include={"measure", "title", "section", "alternative_to", "where"}),
    }


def _formula(design: Design, name: str, analysis: Analysis, kind: str) -> Formula | None:
    key = ("analyses", name)
    if kind == "welch":
        if not analysis.comparisons:
            design.file.error(key, 'a Welch test needs "comparisons", such as [{compare: GP}].')
            return None
        named = (
            c for entry in analysis.comparisons for c in [entry.compare, *(entry.within or [])]
        )
        terms = tuple((Variable(column),) for column in dict.fromkeys(named))
        return Formula(Variable("value"), terms, True, ())
    if not analysis.formula:
        design.file.error(key, '"formula" is missing. Add one, such as value ~ A + (1 | item).')
        return None
    try:
        formula = parse_formula(analysis.formula)
    except FormulaError as error:
        design.file.error((*key, "formula"), f"{error}.")
        return None
    # The item column's own name will do for "item".
    item, random = fold(design.file.study.columns.item), []
    for effect in formula.random:
        own = ("item" if fold(c) == item and c not in design.factors else c for c in effect.group)
        random.append(replace(effect, group=tuple(own)))
    return replace(formula, random=tuple(random))


def _extra_columns(checker: AnalysisCheck, formula: Formula, rows: list[int]) -> pd.DataFrame:
    """Return the covariates and groups that the measure's table does not hold."""
    design, scope = checker.design, checker.measure.scope
    known = [*scope.levels, "item", "row"]
    extra = pd.DataFrame(index=pd.Index(rows, name="row"))
    key = "formula" if checker.analysis.formula else "comparisons"
    for column in formula.columns:
        is_predictor = column in formula.predictors
        if column in scope.levels or (column in ("item", "row") and not is_predictor):
            continue
        if column in design.file.study.factors and column not in design.factors:
            checker.sound = False  # already reported under factors
        elif column in ("item", "row", "value"):
            checker.error(key, f'"{column}" cannot be a predictor. Group by it: (1 | item).')
        elif column == "sentence" and not is_predictor:
            extra[column] = design.frame["sentence"].loc[rows]
        elif not design.table.has(column) or fold(column) in map(fold, scope.levels):
            choices = suggest(column, [*design.table.names, *known])
            checker.error(key, f'unknown column "{column}". {choices}')
        elif column in RESERVED:
            advice = f'Write "{column.capitalize()}" here; the table\'s header can stay.'
            checker.error(key, f'"{column}" is a column of the results. {advice}')
        elif not is_predictor:
            extra[column] = design.table.filled(column, rows)
        elif looks_numeric(cells := design.table.column(column).loc[rows]) and key == "formula":
            extra[column] = design.table.numbers(column, rows, design.file.study.stimuli.decimal)
            if extra[column].nunique() < 2:
                checker.error(key, f"{column} has one value in these rows. Take it out.")
            elif extra[column].nunique() <= FEW_VALUES:
                checker.caution(
                    f"{column} has only {extra[column].nunique()} values and is fitted as a "
                    'number. If they name conditions, list it under "factors".'
                )
        else:
            example = f"{column}: [{', '.join(cells.unique()[:6])}]"
            checker.error(key, f'"{column}" needs its levels under "factors", as in {example}.')
    return extra.reset_index()


def _order_levels(
    checker: AnalysisCheck, formula: Formula, data: pd.DataFrame, where: dict[str, list[str]]
) -> None:
    scope, key = checker.measure.scope, ("analyses", checker.name, "levels")
    chosen = spell_where(checker.design, checker.analysis.levels, scope.levels, key) or {}
    for column in formula.predictors:
        if column not in scope.levels:
            continue
        if column in OUTCOME_LEVELS:
            present = where.get(column, scope.levels[column])
        else:
            present = present_levels(data, column, scope.levels)
        order = chosen.get(column, scope.levels[column])
        checker.levels[column] = [level for level in order if level in present]
        if omitted := [level for level in present if level not in order]:
            advice = 'It only orders levels; filter with "where".'
            checker.error("levels", f"{column} lacks {', '.join(omitted)}. {advice}")
        elif len(present) < 2 and checker.analysis.formula:
            message = f'{column} has the one level "{present[0]}" in these rows. Take it out.'
            checker.error("formula", message)


def _comparisons(checker: AnalysisCheck, formula: Formula, kind: str) -> list[Json]:
    factors = [column for column in formula.fixed_columns if column in checker.levels]
    for column in checker.analysis.follow_up or []:
        if column not in factors:
            message = f'"{column}" is not a factor of the formula. {suggest(column, factors)}'
            checker.error("follow_up", message)
    if checker.analysis.comparisons is None:
        terms = [{variable.column for variable in term} for term in formula.fixed]
        return [
            {
                "compare": a,
                "within": [b for b in factors if b != a and any({a, b} <= term for term in terms)],
            }
            for a in (factors if kind == "regression" else [])
        ]
    planned = []
    for entry in checker.analysis.comparisons:
        within = entry.within or []
        for column in [entry.compare, *within]:
            if column not in factors:
                message = f'"{column}" is not a factor of the formula. {suggest(column, factors)}'
                checker.error("comparisons", message)
        if entry.compare in within or len(checker.levels.get(entry.compare, "..")) < 2:
            checker.error("comparisons", f"{entry.compare} has nothing to be compared with here.")
        planned.append({"compare": entry.compare, "within": within})
    return planned
