"""Resolve each analysis's columns, levels and comparisons, and plan its job."""

import pandas as pd

from headwise.analyses.registry import kind_of
from headwise.formula import Formula
from headwise.human.join import People
from headwise.plan.analysis_check import AnalysisCheck
from headwise.plan.design import RESERVED, Design
from headwise.plan.human import HUMAN_KEYS, plan_human
from headwise.plan.measures import CheckedMeasure
from headwise.plan.model_numbers import is_number, values_of
from headwise.plan.plan import PlannedAnalysis
from headwise.plan.scope import run_conditions, spell_where
from headwise.problems import suggest
from headwise.selection import OUTCOME_LEVELS, RUN_COLUMNS, present_levels, with_columns
from headwise.stats.design import QUESTION, with_inputs
from headwise.stimuli.grid import fold
from headwise.stimuli.table import MISSING, looks_numeric

FEW_VALUES = 5


def plan_analysis(
    design: Design, name: str, measures: dict[str, CheckedMeasure], people: People
) -> PlannedAnalysis | None:
    analysis = design.file.study.analyses[name]
    if not analysis.measure:
        return plan_human(design, name, measures, people)
    for unused in analysis.model_fields_set & set(HUMAN_KEYS):
        message = 'belongs to an analysis whose response is a column. Remove it, or "measure".'
        design.file.error(("analyses", name, unused), message)
    if analysis.family == "ordinal":
        design.file.error(("analyses", name, "family"), "a measure is no rating. Remove this key.")
    checker, kind = AnalysisCheck(design, name, analysis), kind_of(analysis)
    key = checker.key
    design.file.entry("measures", analysis.measure, (*key, "measure"))
    for unused in analysis.model_fields_set & set(kind.unused_keys):
        message = f"has no effect in a {kind.model_fields['kind'].default} analysis. Remove it."
        design.file.error((*key, unused), message)
    formula = kind.formula_of(checker)
    checker.measures = measures
    if (
        kind.per_head
        and analysis.measure in measures
        and measures[analysis.measure].measure.swept()
    ):
        measures = measures | {analysis.measure: measures[analysis.measure].as_swept()}
    added = measures[analysis.measure].scope.variants if analysis.measure in measures else {}
    of_table = {name: own for name, own in analysis.where.items() if name not in added}
    rows = design.rows_where(of_table, (*key, "where"))
    if analysis.measure not in measures:
        for column in formula.columns if formula else []:
            if column not in RUN_COLUMNS and not is_number(design, column):
                design.cells(column, (*key, "formula"))
        return None
    checker.measure = measure = measures[analysis.measure]
    scope = measure.scope
    where = spell_where(
        design, run_conditions(analysis.where, added), scope.levels, (*key, "where")
    )
    if formula is None or (
        measure.measure.per_item and not _constant_within_items(checker, formula)
    ):
        return None
    data = scope.observations(where or {})
    data = data if rows is None else data[data["row"].isin(rows)]
    if data.empty:
        checker.error("where", f"leaves no row of the measure {analysis.measure}. Loosen it.")
        return None
    extra = _extra_columns(checker, formula, data["row"].unique().tolist())
    numbers = _model_numbers(checker, formula, list(data["model"].unique()))
    if not checker.sound or rows is None or where is None:
        return None
    extra = extra.dropna().merge(measure.inputs, on="row")
    extra = extra.merge(numbers, how="cross") if checker.numbers else extra
    data = with_inputs(with_columns(data, extra), measure.measure.of_classifier)
    checker.where = where
    data[QUESTION] = data.groupby([QUESTION, "model", "epoch", "seed"]).ngroup()
    for factor in (name for name in formula.predictors if name in design.factors):
        fillers = data["row"][
            data["row"].isin(design.fillers) & ~data[factor].isin(scope.levels[factor])
        ]
        if len(fillers):
            checker.error("where", f"its fillers have no level of {factor}. Leave them out here.")
            return None
    _order_levels(checker, formula, data, where)
    return PlannedAnalysis(
        procedure=kind.plan(checker, formula, data),
        measure=analysis.measure,
        measures=[analysis.measure, *filter(None, [analysis.attention])],
        columns=design.store("columns", extra.drop(columns=QUESTION)),
        where=analysis.where,
        title=analysis.title,
        section=analysis.section,
        alternative_to=analysis.alternative_to,
    )


def check_alternatives(design: Design, analyses: dict[str, PlannedAnalysis]) -> None:
    """They must be comparable term by term."""
    for name, plan in analyses.items():
        key, target = ("analyses", name, "alternative_to"), plan.alternative_to
        if not target or not design.file.entry("analyses", target, key) or target not in analyses:
            continue
        own, other = plan.procedure, analyses[target].procedure
        shared = own.levels.keys() & other.levels.keys()
        if not other.has_terms or analyses[target].alternative_to:
            design.file.error(key, f"{target} must be a regression, and not itself an alternative.")
        elif own.coding != other.coding or any(own.levels[f] != other.levels[f] for f in shared):
            design.file.error(key, f"give it the coding and levels of {target}, or terms differ.")


def _constant_within_items(checker: AnalysisCheck, formula: Formula) -> bool:
    """A measure of items has no one value of a column that varies in one."""
    design, rows = checker.design, checker.measure.rows.numbers
    for key, columns in (("formula", formula.columns), ("where", checker.analysis.where)):
        for column in columns:
            if column in RUN_COLUMNS or not (column in design.frame or design.table.has(column)):
                continue
            cells = design.frame[column] if column in design.frame else design.table.column(column)
            if cells.loc[rows].groupby(design.frame["item"].loc[rows]).nunique().gt(1).any():
                once = f"{checker.analysis.measure} has one value per item"
                checker.error(key, f"{column} varies within an item, and {once}. Take it out.")
    return checker.sound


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
        if is_number(design, column):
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
            missing = [row for row in rows if cells[row] in MISSING]
            design.table.warn(column, "has no number, so fits with it leave the row out.", missing)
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


def _model_numbers(checker: AnalysisCheck, formula: Formula, models: list[str]) -> pd.DataFrame:
    design, table = checker.design, pd.DataFrame({"model": models})
    key = "formula" if checker.analysis.formula else "comparisons"
    for name in (column for column in formula.columns if is_number(design, column)):
        if (values := values_of(design, name, models, (*checker.key, key))) is None:
            checker.sound = False
        elif len(set(values.values())) < 2:
            checker.error(key, f"all of these models have the same {name}. Take it out.")
        else:
            table[name] = table["model"].map(values).astype(float)
            checker.numbers.append(name)
    if checker.numbers and "model" not in formula.groups:
        checker.caution(
            f"Its tests of {' and '.join(checker.numbers)} ask what holds over items in these "
            f"{len(models)} models. To ask what holds over models too, add (1 | model)."
        )
    return table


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
