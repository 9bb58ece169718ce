"""Models beside people."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from headwise.figures import style
from headwise.figures.specs import HumanFigure
from headwise.figures.style import Drawing
from headwise.report.numbers import number
from headwise.stats.human_results import Agreement, HumanResult
from headwise.tables import read_tsv

BINS = 10
MOST_POINTS = 3000

Interval = tuple[float | None, float | None, float | None]


def draw_human(spec: HumanFigure, record: Path) -> Drawing:
    result = HumanResult.read(record)
    if result.status != "ok":
        return style.message("This analysis has no result.")
    if spec.part == "relation":
        return _relation(
            spec, result, read_tsv(record.with_name("by_stimulus.tsv"), ("predictor", "mean", "n"))
        )
    drawn = {"slopes": _slopes, "gains": _gains, "effects": _effects, "items": _items}
    return drawn[spec.part](spec, result)


def _intervals(series: dict[str, dict[str, Interval]], label: str, people: bool = False) -> Figure:
    """Each series has a point with its interval in each row."""
    names = list(dict.fromkeys(name for own in series.values() for name in own))
    figure = Figure(figsize=(4.8, 1.1 + len(names) * (0.16 + 0.1 * len(series))))
    axes, handles = figure.subplots(), {}
    for place, (title, own) in enumerate(series.items()):
        offset = (place - (len(series) - 1) / 2) * 0.7 / len(series)
        rows = [names.index(name) + offset for name in own]
        value, low, high = pd.DataFrame(own.values(), dtype=float).to_numpy().T
        colour = "black" if people and not place else style.colour(place - people)
        axes.hlines(rows, low, high, color=colour, linewidth=1)
        (handles[title],) = axes.plot(value, rows, style.marker(place), color=colour, markersize=4)
    axes.axvline(0, color="0.6", linewidth=0.6, zorder=0)
    axes.set(
        yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5), xlabel=label
    )
    if len(series) > 1:
        style.legend(figure, handles, "")
    return figure


def _slopes(spec: HumanFigure, result: HumanResult) -> Drawing:
    series: dict[str, dict[str, Interval]] = {model: {} for model in result.by_model}
    for own in result.slopes:
        series[own.model][own.term] = own.slope, own.slope_low, own.slope_high
    label = " or ".join(dict.fromkeys(own.slope_unit for own in result.slopes))
    for model, fit in result.by_model.items() if not label else ():
        tests = (own for own in fit.coefficients if own.term in result.asked)
        series[model] = {own.term: (own.estimate, own.ci_low, own.ci_high) for own in tests}
    fit = next(iter(result.by_model.values()))
    scale = "log-odds" if fit.logistic else fit.formula.partition(" ~")[0]
    if not all(series.values()):
        return style.message("The fit has no effects to show.")
    figure = _intervals(series, f"Slope ({label})" if label else f"Effect on {scale}")
    return Drawing(figure, f"Effects on {spec.response}, with the fit's 95% intervals.")


def _gains(spec: HumanFigure, result: HumanResult) -> Drawing:
    gains = {own.model: (own.delta_loglik, own.ci_low, own.ci_high) for own in result.gains}
    figure = _intervals({"": gains}, "Held-out gain (nats per observation)")
    caption = (
        f"How much better than the baseline each model predicts {spec.response}, with 95% "
        "intervals. Models are compared by paired tests, not by whether these overlap."
    )
    return Drawing(figure, caption)


def _effects(spec: HumanFigure, result: HumanResult) -> Drawing:
    people = {e.within: (e.observed, e.observed_low, e.observed_high) for e in result.effects}
    series: dict[str, dict[str, Interval]] = {"People": people}
    for own in result.effects:
        interval = own.predicted, own.predicted_low, own.predicted_high
        series.setdefault(f"Predicted by {own.model}", {})[own.within] = interval
    figure = _intervals(series, f"Effect on {spec.response}", people=True)
    return Drawing(figure, "Observed and predicted effects, with 95% intervals over items.")


def _titled(axes: Any, title: str, found: Agreement) -> None:
    ceiling = f", ceiling {number(found.ceiling)}" * (found.ceiling is not None)
    axes.set_title(f"{title}\nr = {number(found.r)}{ceiling}".strip())


def _items(spec: HumanFigure, result: HumanResult) -> Drawing:
    cells, models = list(dict.fromkeys(own.within for own in result.effects)), list(result.by_model)
    figure, panels = style.grid(len(cells), 1.9, 1.8)
    handles = {}
    for axes, cell in zip(panels, cells, strict=True):
        for place, model in enumerate(models):
            own = [e for e in result.item_effects if (e.model, e.within) == (model, cell)]
            points: Sequence[Sequence[float]] = (
                [e.predicted for e in own],
                [e.observed for e in own],
            )
            look = {"color": style.colour(place), "markersize": 3, "alpha": 0.8}
            (handles[model],) = axes.plot(*points, style.marker(place), **look)
        axes.axhline(0, color="0.6", linewidth=0.6, zorder=0)
        axes.set_title(cell)
        if len(models) == 1:
            _titled(axes, cell, next(own for own in result.effects if own.within == cell))
    if len(models) > 1:
        style.legend(figure, handles, "")
    figure.supxlabel(f"Predicted effect on {spec.response}")
    figure.supylabel(f"People's effect on {spec.response}")
    return Drawing(
        figure, "Each item's effect in people, against the predicted one. The axes differ."
    )


def _relation(spec: HumanFigure, result: HumanResult, means: pd.DataFrame) -> Drawing:
    figure, panels = style.grid(len(result.agreement), 2.1, 2.1, sharey=True)
    for axes, found in zip(panels, result.agreement, strict=True):
        own = means[means["model"] == found.model]
        some = own[:: math.ceil(len(own) / MOST_POINTS)]
        faint = min(0.6, max(0.15, 150 / len(some)))
        axes.scatter(some["predictor"], some["mean"], 5, style.colour(0), alpha=faint, linewidths=0)
        bins = pd.qcut(own["predictor"].rank(method="first"), min(BINS, max(len(own) // 5, 1)))
        binned = own.groupby(bins, observed=True)[["predictor", "mean"]].mean()
        axes.plot(
            binned["predictor"], binned["mean"], "o-", color="black", markersize=3, linewidth=1
        )
        _titled(axes, found.model, found)
    figure.supxlabel(result.predictor)
    figure.supylabel(f"Mean {spec.response}")
    caption = (
        f"A point is the mean over people for one word or sentence (at most {MOST_POINTS:,} are "
        "shown), and the line joins the means of equal bins. No control is taken out."
    )
    return Drawing(figure, caption)
