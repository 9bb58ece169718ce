"""The figures that every study gets: of its training, its sweeps and its analyses."""

from collections.abc import Iterator

from headwise.analyses.human import Human
from headwise.analyses.share import Shares
from headwise.figures.specs import (
    AlternativesFigure,
    AnyFigure,
    CoefficientsFigure,
    EffectsFigure,
    HumanFigure,
    LossFigure,
    ScanFigure,
    SharesFigure,
)
from headwise.plan.design import Design
from headwise.plan.measures import CheckedMeasure
from headwise.plan.plan import PlannedAnalysis, alternative_sets


def always_drawn(
    design: Design, measures: dict[str, CheckedMeasure], analyses: dict[str, PlannedAnalysis]
) -> Iterator[tuple[str, AnyFigure]]:
    if design.file.study.training:
        yield "training_loss", LossFigure(models=list(design.file.models))
    for main, names in alternative_sets(analyses).items():
        if main in analyses:
            compared = AlternativesFigure(
                measures={name: measures[analyses[name].measure].measure for name in names},
                levels=measures[analyses[main].measure].scope.levels,
                section=analyses[names[1]].section,
            )
            yield f"{main}_alternatives", compared
    shared = {own.measure for own in analyses.values() if isinstance(own.procedure, Shares)}
    for name, own in measures.items():
        if own.measure.swept() and name not in shared:
            drawn = EffectsFigure(name=name, measure=own.measure, levels=own.scope.levels)
            yield f"{name}_effects", drawn
    for name, analysis in analyses.items():
        for suffix, figure in _of_analysis(name, analysis, measures):
            yield f"{name}_{suffix}", figure.model_copy(update={"section": analysis.section})


def _of_analysis(
    name: str, analysis: PlannedAnalysis, measures: dict[str, CheckedMeasure]
) -> Iterator[tuple[str, AnyFigure]]:
    own = analysis.procedure
    if isinstance(own, Human):
        labels, response = own.labels(), own.response_label()
        for part in own.figures():
            yield part, HumanFigure(part=part, analysis=name, response=response, labels=labels)
    elif isinstance(own, Shares):
        drawn = SharesFigure(kind="shares", analysis=name, labels=[own.formula, *own.verbs])
        yield from [("map", drawn)] * own.has_sweep
        if own.attention:
            yield "attention", drawn.model_copy(update={"kind": "against_attention"})
    elif own.per_head or (own.has_terms and not analysis.alternative_to):
        kind = ScanFigure if own.per_head else CoefficientsFigure
        measure = measures[analysis.measure].measure
        figure = kind(name=analysis.measure, measure=measure, levels=own.levels, analysis=name)
        yield "map" if own.per_head else "coefficients", figure
