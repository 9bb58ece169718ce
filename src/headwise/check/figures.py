"""Check the figures that a study lists, or choose some for it."""

import pandas as pd

from headwise.check.design import Design
from headwise.check.dumps import Dumps
from headwise.check.links import Links
from headwise.check.measures import MeasurePlan
from headwise.check.scope import spell_where
from headwise.files import Json
from headwise.problems import suggest
from headwise.selection import OUTCOME_LEVELS, select
from headwise.study.schema import Figure

MAX_PANELS = 24
MAX_MATRIX_TOKENS = 100
_NEEDS = {
    "heatmap": ("attention", "preference"),
    "tokens": ("attention", "preference"),
    "profile": ("surprisal",),
}
# How many of `by` go on the axes and into colour; the rest make panels.
_WITHIN_PANEL = {"bars": 2, "lines": 2, "profile": 1, "heatmap": 0}


def plan_figures(design: Design, measures: dict[str, MeasurePlan], dumps: Dumps) -> Json:
    study = design.file.study
    listed = study.figures or _default_figures(measures)
    figures = {}
    for name, figure in listed.items():
        design.file.entry("measures", figure.measure, ("figures", name, "measure"))
        if measure := measures.get(figure.measure):
            figures[name] = _plan_figure(design, name, figure, measure, dumps)
    return figures


def _varying(measure: MeasurePlan) -> list[str]:
    rows = measure.scope.rows
    return [name for name in measure.scope.levels if name in rows and rows[name].nunique() > 1]


def _default_figures(measures: dict[str, MeasurePlan]) -> dict[str, Figure]:
    figures = {}
    for name, measure in measures.items():
        kind, factors = measure.spec.kind, _varying(measure)
        if kind == "accuracy":
            figures[f"{name}_by_epoch"] = Figure(kind="lines", measure=name, by=["epoch", "model"])
            last = {"epoch": measure.scope.levels["epoch"][:1]}
            figures[f"{name}_means"] = Figure(kind="bars", measure=name, where=last)
            continue
        figures[f"{name}_means"] = Figure(kind="bars", measure=name)
        if kind == "surprisal":
            figures[f"{name}_words"] = Figure(kind="profile", measure=name)
        elif kind != "prediction":
            few = _fitting(measure, factors[:2], 0, most=4)
            figures[f"{name}_heads"] = Figure(kind="heatmap", measure=name, by=few or ["model"])
    return figures


def _fitting(measure: MeasurePlan, factors: list[str], within: int, most: int) -> list[str]:
    """Return the leading factors that leave at most `most` panels."""
    chosen, panels = factors[:within], 1
    for factor in factors[within:]:
        panels *= len(measure.scope.levels[factor])
        if panels <= most:
            chosen.append(factor)
    return chosen


def _plan_figure(
    design: Design, name: str, figure: Figure, measure: MeasurePlan, dumps: Dumps
) -> Json:
    key, scope = ("figures", name), measure.scope
    if measure.spec.kind not in _NEEDS.get(figure.kind, measure.spec.kind):
        needs = " or ".join(_NEEDS[figure.kind])
        design.file.error(key, f"a {figure.kind} figure needs a measure of {needs}.")
        return {}
    choices = dict(scope.levels)
    for column in {"row", "item"} & figure.where.keys():
        choices[column] = list(scope.rows[column].astype(str).unique())
    where = spell_where(design, figure.where, choices, (*key, "where"))
    unknown = [column for column in figure.by or [] if column not in scope.levels]
    for column in unknown:
        message = f'"{column}" is not a factor. {suggest(column, scope.levels)}'
        design.file.error((*key, "by"), message)
    if where is None or unknown:
        return {}
    known = {column: levels for column, levels in where.items() if column not in OUTCOME_LEVELS}
    data = select(scope.observations(where), known)
    if data.empty:
        design.file.error((*key, "where"), "leaves nothing to draw. Loosen it.")
        return {}
    plan = figure.model_dump() | {"where": where}
    if figure.kind == "tokens":
        if len(known) < len(where):
            message = 'its sentence is chosen before training. Pick one by "row", not by outcome.'
            design.file.error((*key, "where"), message)
        return plan | {"matrices": _ask_matrices(design, key, measure, data, dumps)}
    varying = [factor for factor in _varying(measure) if data[factor].nunique() > 1]
    within = _WITHIN_PANEL[figure.kind]
    by = figure.by or _fitting(measure, varying, within, most=4)
    # Models and epochs are never averaged together unseen.
    by = by + [c for c in ("model", "epoch") if c not in by and data[c].nunique() > 1]
    panels = [column for column in by[within:] if column in data]
    if figure.by and name in design.file.study.figures and panels:
        count = data.groupby(panels).ngroups
        if count > MAX_PANELS:
            design.file.error(key, f'it would have {count} panels. Narrow it with "where".')
    return plan | {"by": by or ["model"]}


def _ask_matrices(
    design: Design, key: tuple[str, str], measure: MeasurePlan, data: pd.DataFrame, dumps: Dumps
) -> list[Json]:
    """Ask for the first chosen sentence's attention between every two tokens, per run."""
    row = int(data["row"].iloc[0])
    chosen = set(zip(data["model"], data["epoch"], data["seed"], strict=True))
    matrices = []
    for run in measure.scope.runs:
        source = measure.links.get(run.model)
        if tuple(map(str, run)) not in chosen or not source or row not in source.rows:
            continue
        encoded, backend = source.encoded.inputs[row], source.encoded.card.tokenizer.backend
        if len(encoded.ids) > MAX_MATRIX_TOKENS:
            design.file.error(
                key, f"its sentence has over {MAX_MATRIX_TOKENS} tokens. Pick another."
            )
            continue
        links, positions = Links(source.encoded), range(len(encoded.ids))
        keys = [
            links.request(ids=encoded.ids, source=[query], target=[target])
            for query in positions
            for target in positions
        ]
        dumps.ask(run, "matrix", links.requests)
        tokens = [encoded.token_text(i) or backend.id_to_token(encoded.ids[i]) for i in positions]
        matrices.append(
            {
                "run": run._asdict(),
                "sentence": encoded.sentence,
                "tokens": tokens,
                "token_words": encoded.word_numbers(),
                "keys": keys,
            }
        )
    return matrices
