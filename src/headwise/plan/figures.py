"""Check the figures that a study lists, or choose some for it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from headwise.analyses.human import Human
from headwise.analyses.share import Shares
from headwise.figures.specs import (
    AlternativesFigure,
    AnyFigure,
    CoefficientsFigure,
    EffectsFigure,
    HumanFigure,
    LossFigure,
    Matrix,
    MeansFigure,
    ScanFigure,
    SharesFigure,
    TokensFigure,
)
from headwise.measures.changeable import INTERVENTION
from headwise.measures.of_heads import HeadMeasure
from headwise.models.requests import AttentionMatrix
from headwise.plan.design import Design
from headwise.plan.dumps import Dumps
from headwise.plan.measures import CheckedMeasure
from headwise.plan.model_numbers import is_number, values_of
from headwise.plan.plan import PlannedAnalysis, alternative_sets
from headwise.plan.scope import run_cell, spell_where
from headwise.problems import suggest
from headwise.selection import OUTCOME_LEVELS, select
from headwise.stimuli.words import split_words
from headwise.study.schema import Figure

MAX_PANELS = 24
MAX_MATRIX_TOKENS = 100
# How many of `by` go on the axes and into colour; the rest make panels.
_WITHIN_PANEL = {"bars": 2, "lines": 2, "profile": 1, "sentence": 99, "heatmap": 0}


def plan_figures(
    design: Design,
    measures: dict[str, CheckedMeasure],
    analyses: dict[str, PlannedAnalysis],
    dumps: Dumps,
) -> dict[str, AnyFigure]:
    figures: dict[str, AnyFigure] = {}
    for name, figure in (design.file.study.figures or _default_figures(design, measures)).items():
        design.file.entry("measures", figure.measure, ("figures", name, "measure"))
        measure = measures.get(figure.measure)
        if measure and (planned := _plan_figure(design, name, figure, measure, dumps)):
            figures[name] = planned
    for name, always in _always_drawn(design, measures, analyses):
        while name.casefold() in map(str.casefold, figures):  # the study's own has taken it
            name += "_"
        figures[name] = always
    return figures


def _always_drawn(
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
    for name, measure in measures.items():
        if measure.measure.swept() and name not in shared:
            yield (
                f"{name}_effects",
                EffectsFigure(name=name, measure=measure.measure, levels=measure.scope.levels),
            )
    for name, analysis in analyses.items():
        if analysis.procedure.has_terms and not analysis.alternative_to:
            fitted = measures[analysis.measure].measure
            yield (
                f"{name}_coefficients",
                CoefficientsFigure(
                    name=analysis.measure,
                    measure=fitted,
                    levels=analysis.procedure.levels,
                    analysis=name,
                    section=analysis.section,
                ),
            )
        if isinstance(shares := analysis.procedure, Shares) and shares.has_sweep:
            drawn = SharesFigure(
                kind="shares",
                analysis=name,
                labels=[shares.formula, *shares.verbs],
                section=analysis.section,
            )
            yield f"{name}_map", drawn
            if shares.attention:
                yield f"{name}_attention", drawn.model_copy(update={"kind": "against_attention"})
        if isinstance(own := analysis.procedure, Human):
            labels = [
                own.formula,
                *own.runs,
                *(text for each in own.levels.values() for text in each),
            ]
            labels += [
                text
                for cell in (own.effects.cells if own.effects else [])
                for text in cell.values()
            ]
            for part in own.figures():
                yield (
                    f"{name}_{part}",
                    HumanFigure(
                        part=part,
                        analysis=name,
                        response=own.response_label(),
                        labels=labels,
                        section=analysis.section,
                    ),
                )
        if analysis.procedure.per_head:
            scanned = ScanFigure(
                name=analysis.measure,
                measure=measures[analysis.measure].measure,
                levels=analysis.procedure.levels,
                analysis=name,
                section=analysis.section,
            )
            yield f"{name}_map", scanned


def _varying(measure: CheckedMeasure) -> list[str]:
    rows = measure.scope.rows
    return [name for name in measure.scope.levels if name in rows and rows[name].nunique() > 1]


def _default_figures(design: Design, measures: dict[str, CheckedMeasure]) -> dict[str, Figure]:
    figures = {}
    analyses = design.file.study.analyses.values()
    only_predict = bool(analyses) and not any(own.measure for own in analyses)
    for name, measure in measures.items():
        if only_predict and (design.word_places or not _varying(measure)):
            continue  # its one mean would say nothing
        traits, factors = measure.measure, _varying(measure)
        if len(measure.scope.variants.get(INTERVENTION, ())) > 1:
            few = _fitting(measure, factors, 1, most=4)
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
            by = ["region", *_fitting(measure, factors, 1, most=4)]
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
            few = _fitting(measure, factors[:2], 0, most=4)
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


def _fitting(measure: CheckedMeasure, factors: list[str], within: int, most: int) -> list[str]:
    """Return the leading factors that leave at most `most` panels."""
    chosen, panels = factors[:within], 1
    for factor in factors[within:]:
        panels *= len(measure.scope.levels[factor])
        if panels <= most:
            chosen.append(factor)
    return chosen


def _plan_figure(
    design: Design, name: str, figure: Figure, measure: CheckedMeasure, dumps: Dumps
) -> MeansFigure | TokensFigure | None:
    key, scope = ("figures", name), measure.scope
    traits = measure.measure
    if figure.kind in ("heatmap", "tokens") and not isinstance(traits, HeadMeasure):
        needs = "a measure that has a value at each head, such as attention"
        design.file.error(key, f"a {figure.kind} figure needs {needs}.")
        return None
    if figure.kind in ("profile", "sentence") and not traits.per_word:
        needs = "a measure that has a value at each word, such as surprisal"
        design.file.error(key, f"a {figure.kind} figure needs {needs}.")
        return None
    choices = dict(scope.levels)
    for column in {"row", "item"} & figure.where.keys():
        choices[column] = list(scope.rows[column].astype(str).unique())
    where = spell_where(design, figure.where, choices, (*key, "where"))
    numeric = [name for name in figure.by or [] if is_number(design, name)]
    numeric *= figure.kind != "heatmap"
    unknown = [column for column in figure.by or [] if column not in [*scope.levels, *numeric]]
    for column in unknown:
        message = f'"{column}" is not a factor. {suggest(column, scope.levels)}'
        design.file.error((*key, "by"), message)
    if where is None or unknown:
        return None
    known = {column: levels for column, levels in where.items() if column not in OUTCOME_LEVELS}
    data = select(scope.observations(where), known)
    if data.empty:
        design.file.error((*key, "where"), "leaves nothing to draw. Loosen it.")
        return None
    if figure.kind == "tokens":
        if len(known) < len(where):
            message = 'its sentence is chosen before training. Pick one by "row", not by outcome.'
            design.file.error((*key, "where"), message)
        return TokensFigure(
            name=figure.measure,
            measure=traits,
            levels=scope.levels,
            matrices=_ask_matrices(design, key, measure, data, dumps),
            title=figure.title,
            section=figure.section,
        )
    varying = [factor for factor in _varying(measure) if data[factor].nunique() > 1]
    within = _WITHIN_PANEL[figure.kind]
    by = figure.by or _fitting(measure, varying, within, most=4)
    if (of_models := _of_models(design, numeric, list(data["model"].unique()), key)) is None:
        return None
    data = data.assign(**{name: data["model"].map(own) for name, own in of_models.items()})
    # Models and epochs are never averaged together unseen.
    apart = [
        *(name for name in scope.variants if figure.kind not in ("profile", "sentence")),
        "model",
        "epoch",
    ]
    several = data.groupby(numeric or np.zeros(len(data)))[apart].nunique().max() > 1
    by = by + [column for column in apart if column not in by and several[column]]
    panels = [column for column in by[within:] if column in data]
    if figure.by and name in design.file.study.figures and panels:
        count = data.groupby(panels).ngroups
        if count > MAX_PANELS:
            design.file.error(key, f'it would have {count} panels. Narrow it with "where".')
    return MeansFigure(
        kind=figure.kind,
        name=figure.measure,
        measure=traits,
        levels=scope.levels | {name: _ordered(name, own) for name, own in of_models.items()},
        of_models=of_models,
        examples=_examples(measure, list(data["row"].unique())),
        by=by or ["model"],
        where=where,
        title=figure.title,
        section=figure.section,
    )


def _examples(measure: CheckedMeasure, rows: list[int]) -> dict[str, str]:
    """Return each region's words, in the fullest of the first sentences."""
    sentences, spans = measure.rows.design.frame["sentence"], measure.rows.spans
    regions = measure.scope.variants.get("region", [])
    quoted = (
        {name: sentences[row][slice(*spans[name].get(row, (0, 0)))] for name in regions}
        for row in rows[:16]
    )
    return max(quoted, key=lambda words: sum(map(bool, words.values())))


def _of_models(
    design: Design, numbers: list[str], models: list[str], key: tuple[str, str]
) -> dict[str, dict[str, str]] | None:
    """Return each model's level of each number. Along them, checkpoints are one model."""
    found = {}
    for name in numbers:
        if (values := values_of(design, name, models, (*key, "by"))) is None:
            return None
        found[name] = {model: f"{value:.15g}" for model, value in values.items()}
    entries = {model: design.file.models[model].entry for model in models}
    places = {(entries[model], *(own[model] for own in found.values())) for model in models}
    return found | {"model": entries} if found and len(places) == len(models) else found


def _ordered(name: str, levels: dict[str, str]) -> list[str]:
    distinct = list(dict.fromkeys(levels.values()))
    return distinct if name == "model" else sorted(distinct, key=float)


def _ask_matrices(
    design: Design, key: tuple[str, str], measure: CheckedMeasure, data: pd.DataFrame, dumps: Dumps
) -> list[Matrix]:
    """Ask for the first chosen sentence's attention between every two tokens, per run."""
    row = int(data["row"].iloc[0])
    chosen = set(zip(data["model"], data["epoch"], data["seed"], strict=True))
    matrices = []
    for run in measure.scope.runs:
        reader = measure.readers.get(run.model)
        if tuple(run_cell(run).values()) not in chosen or not reader or row not in reader.inputs:
            continue
        encoded, backend = reader.inputs[row].encoded, reader.card.tokenizer.backend
        if len(encoded.ids) > MAX_MATRIX_TOKENS:
            design.file.error(
                key, f"its sentence has over {MAX_MATRIX_TOKENS} tokens. Pick another."
            )
            continue
        words = split_words(encoded.sentence, design.marked.get(row, ()))
        request = AttentionMatrix(tuple(encoded.ids))
        dumps.ask(run, [request])
        matrices.append(
            Matrix(
                run=run,
                model=reader.card.spec(design.file.study.precision),
                sentence=encoded.sentence,
                tokens=[
                    encoded.token_text(number) or str(backend.id_to_token(token))
                    for number, token in enumerate(encoded.ids)
                ],
                words=[encoded.sentence[word.start : word.end] for word in words],
                token_words=encoded.word_numbers(words),
                key=request.key,
            )
        )
    return matrices
