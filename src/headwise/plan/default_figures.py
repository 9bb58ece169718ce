"""Choose figures for a study that lists none."""

from headwise.measures.changeable import INTERVENTION
from headwise.measures.of_heads import HeadMeasure
from headwise.plan.design import Design
from headwise.plan.measures import CheckedMeasure
from headwise.plan.model_numbers import is_number
from headwise.study.schema import Figure


def varying_factors(measure: CheckedMeasure) -> list[str]:
    rows = measure.scope.rows
    return [name for name in measure.scope.levels if name in rows and rows[name].nunique() > 1]


def default_figures(design: Design, measures: dict[str, CheckedMeasure]) -> dict[str, Figure]:
    figures = {}
    analyses = design.file.study.analyses.values()
    only_predict = bool(analyses) and not any(own.measure for own in analyses)
    for name, measure in measures.items():
        if only_predict and (design.word_places or not varying_factors(measure)):
            continue  # its one mean would say nothing
        traits, factors = measure.measure, varying_factors(measure)
        if len(measure.scope.variants.get(INTERVENTION, ())) > 1:
            few = fitting_factors(measure, factors, 1, most=4)
            axis = ["region"] if "region" in measure.scope.variants else few[:1]
            by = [*axis, INTERVENTION, *(own for own in few if own not in axis)]
            figures[f"{name}_means"] = Figure(kind="bars", measure=name, by=by)
            continue
        if traits.of_classifier:
            figures[f"{name}_by_epoch"] = Figure(kind="lines", measure=name, by=["epoch", "model"])
            last = {"epoch": measure.scope.levels["epoch"][:1]}
            figures[f"{name}_means"] = Figure(kind="bars", measure=name, where=last)
            continue
        if "region" in measure.scope.variants:
            by = ["region", *fitting_factors(measure, factors, 1, most=4)]
            figures[f"{name}_regions"] = Figure(kind="lines", measure=name, by=by)
            continue
        if axes := _axes(design, measure.scope.levels["model"]):
            by = [*axes[:1], *factors[:1], *axes[1:]]
            figures[f"{name}_curve"] = Figure(kind="lines", measure=name, by=by)
            continue
        figures[f"{name}_means"] = Figure(kind="bars", measure=name)
        if traits.per_word and not design.word_places:
            figures[f"{name}_words"] = Figure(kind="profile", measure=name)
            figures[f"{name}_sentence"] = Figure(kind="sentence", measure=name)
        if isinstance(traits, HeadMeasure):
            few = fitting_factors(measure, factors[:2], 0, most=4)
            figures[f"{name}_heads"] = Figure(kind="heatmap", measure=name, by=few or ["model"])
    return figures


def _axes(design: Design, models: list[str]) -> list[str]:
    """Return a number that varies over the models, if the study lists revisions or numbers."""
    members = [design.file.models[label] for label in models]
    if not any(own.is_checkpoint or own.keys.numbers for own in members):
        return []
    shared = (n for n in members[0].numbers if all(n in own.numbers for own in members))
    varying = (n for n in shared if len({own.numbers[n] for own in members}) > 1)
    return [name for name in varying if is_number(design, name)][:1]


def fitting_factors(
    measure: CheckedMeasure, factors: list[str], within: int, most: int
) -> list[str]:
    """Return the leading factors that leave at most `most` panels."""
    chosen, panels = factors[:within], 1
    for factor in factors[within:]:
        panels *= len(measure.scope.levels[factor])
        if panels <= most:
            chosen.append(factor)
    return chosen
