"""Check that each published result names something that the study computes."""

from headwise.check.design import Design
from headwise.check.measures import MeasurePlan
from headwise.check.scope import spell_where
from headwise.files import Json
from headwise.formula import parse_formula
from headwise.problems import suggest
from headwise.stats.coding import term_meanings
from headwise.study.schema import Published, PublishedResult
from headwise.study.yaml_text import Key


def plan_published(
    design: Design, published: Published, measures: dict[str, MeasurePlan], analyses: Json
) -> Json:
    results = []
    for number, result in enumerate(published.results):
        key = ("published", "results", number)
        entry = result.model_dump(exclude_none=True)
        if result.analysis:
            design.file.entry("analyses", result.analysis, (*key, "analysis"))
            if result.analysis in analyses:
                entry |= _check_test(design, result, analyses[result.analysis]["settings"], key)
        elif design.file.entry("measures", str(result.measure), key) and result.measure in measures:
            levels = measures[result.measure].scope.levels
            entry["where"] = spell_where(design, result.where, levels, (*key, "where"))
            for column in ("model", "epoch"):
                if len(result.where.get(column, levels[column])) > 1 and column not in (
                    result.lowest or {}
                ):
                    message = f'it would average over {column}s. Choose one with "where".'
                    design.file.error(key, message)
            entry["lowest"] = _spell_cell(design, result.lowest or {}, levels, (*key, "lowest"))
        results.append(entry)
    return published.model_dump(exclude={"results"}) | {"results": results}


def _spell_cell(design: Design, cell: dict[str, str], levels: Json, key: Key) -> dict[str, str]:
    spelled = spell_where(design, {column: [level] for column, level in cell.items()}, levels, key)
    return {column: found[0] for column, found in (spelled or {}).items()}


def _check_test(design: Design, result: PublishedResult, settings: Json, key: Key) -> Json:
    within = _spell_cell(design, result.within, settings["levels"], (*key, "within"))
    if result.contrast:
        for entry in settings["comparisons"]:
            has_levels = set(result.contrast) <= set(settings["levels"].get(entry["compare"], []))
            if has_levels and set(entry["within"]) == set(result.within):
                return {"within": within, "compare": entry["compare"]}
        design.file.error(
            key, f'no entry of {result.analysis}\'s "comparisons" gives this contrast.'
        )
        return {}
    if len(result.within) > 1 or not set(result.within) <= set(settings["follow_up"]):
        message = f'must name one factor that {result.analysis} lists under "follow_up".'
        design.file.error((*key, "within"), message)
    formula = parse_formula(settings["formula"])
    for column in result.within:
        formula = formula.without(column)
    terms = ["(Intercept)", *term_meanings(formula, settings["levels"], settings["coding"])]
    if settings["kind"] != "regression":
        design.file.error(key, f"{result.analysis} is not a regression, so it has no terms.")
    elif sorted(str(result.term).split(":")) not in [sorted(term.split(":")) for term in terms]:
        message = f'"{result.term}" is not a term of that fit. {suggest(str(result.term), terms)}'
        design.file.error((*key, "term"), message)
    return {"within": within}
