"""Condition means, as bars or lines, and the word-by-word profile."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter

from headwise.figures import style
from headwise.figures.specs import MeansFigure
from headwise.figures.style import Drawing
from headwise.measures.of_tokens import UNKNOWN
from headwise.selection import Where
from headwise.stats.intervals import means_with_intervals

WORDS_BEFORE, WORDS_AFTER, WORDS_FROM_START = 4, 2, 20
MOST_POINTS = 100
_POSITION = " position"


def draw_means(values: pd.DataFrame, spec: MeansFigure) -> Drawing:
    by, measure, binary = spec.by, spec.measure, spec.measure.binary
    values = values.astype(dict.fromkeys(by, str))
    table, method = means_with_intervals(values, by, binary, [*spec.of_models, *measure.factors()])
    curve = spec.kind == "lines" and by[0] in spec.of_models.keys() - {"model"}
    items = values.groupby([*by, "item"])["value"].mean().dropna()
    shows_items = not binary and not curve and items.groupby(level=by).size().max() <= MOST_POINTS
    points = items.groupby(level=by).agg(list).reindex(table.index) if shows_items else None
    figure, axes = _plot(table, by, spec.levels, spec.kind == "bars", curve, points)
    if by[0] == "region" and spec.examples:
        _show_examples(axes, style.shown_levels(values, "region", spec.levels), spec.examples)
    figure.supxlabel(by[0])
    figure.supylabel(spec.measure.unit())
    caption = f"Mean {measure.phrase()}, with {method}."
    caption += " Points are items." * bool(shows_items)
    if binary:
        axes[0].set_ylim(0 if spec.kind == "bars" else -3, 103)
    if measure.of_classifier and "0" in set(values["epoch"].astype(str)):
        caption += " At epoch 0 the classifier head is random, so accuracy there is chance."
    if measure.signed:
        for axis in axes:
            axis.axhline(0, color="black", linewidth=0.6)
    return Drawing(figure, caption)


def _show_examples(axes: list[Any], regions: list[str], examples: dict[str, str]) -> None:
    figure = axes[0].figure
    figure.set_figwidth(min(style.PAGE_WIDTH_INCHES, 1 + 0.8 * len(regions) * len(axes)))
    columns = axes[0].get_subplotspec().get_geometry()[1]
    letters = int(16 * (figure.get_figwidth() - 0.8) / columns / len(regions))
    quoted = (
        textwrap.fill(f"“{examples[name]}”", max(letters, 14), max_lines=3) for name in regions
    )
    labels = [f"{name}\n{words}" for name, words in zip(regions, quoted, strict=True)]
    slant = {"rotation": 45, "ha": "right"} if letters < 12 else {"rotation": 0, "ha": "center"}
    for axis in axes:
        axis.set_xticks(range(len(regions)), labels, size=7, **slant)


def draw_profile(words: pd.DataFrame, spec: MeansFigure) -> Drawing:
    region = spec.measure.anchor()
    if region:
        keys = [words[name] for name in ("row", "model", "seed") if name in words]
        start = words["word_number"].where(words["in_region"]).groupby(keys).transform("min")
        position = (words["word_number"] - start).fillna(-99).astype(int)  # an empty region
        shown = position.between(-WORDS_BEFORE, WORDS_AFTER)
    else:
        position = words["word_number"]
        shown = position <= WORDS_FROM_START
    unknown = words["flags"].str.contains(UNKNOWN)
    span = f"words {-WORDS_BEFORE} to {WORDS_AFTER}" if region else f"the first {WORDS_FROM_START}"
    cut = f" Only {span} are shown, of up to {words['word_number'].max():,}." * (not shown.all())
    words = words.assign(**{_POSITION: position})[shown & ~unknown].dropna(subset="value")
    if words.empty:
        return style.message("The words of this script are not known. Mark them with regions.")
    words = words.astype(dict.fromkeys([_POSITION, *spec.by], str))
    # Each position has its own items, so each gets its own intervals.
    parts = {
        str(place): means_with_intervals(part, spec.by, binary=False)
        for place, part in words.groupby(_POSITION)
    }
    table = pd.concat({place: part for place, (part, _) in parts.items()}, names=[_POSITION])
    order = {**spec.levels, _POSITION: sorted(parts, key=int)}
    figure, axes = _plot(table, [_POSITION, *spec.by], order, bars=False)
    for axis in axes if region else []:
        axis.axvspan(-0.4, 0.4, color="0.92", zorder=0)
    figure.supxlabel(f"Words from the start of “{region}”" if region else "Word number")
    figure.supylabel(spec.measure.unit())
    methods = "; or where needed, ".join(sorted({m for _, m in parts.values()}, reverse=True))
    what = f"{spec.measure.quantity.lower()} of each word, punctuation included"
    unmarked = " Stretches that no space or region divides into words are left out." * any(unknown)
    return Drawing(figure, f"Mean {what}, with {methods}.{cut}{unmarked}")


def _plot(
    table: pd.DataFrame,
    by: list[str],
    order: Where,
    bars: bool,
    curve: bool = False,
    points: pd.Series | None = None,
) -> tuple[Any, list[Any]]:
    """`by` names the x axis, the colour and the panels, and is the index of `table`.

    A `curve` has any numbers on its x axis.
    """
    frame = table.index.to_frame(index=False)
    cells = dict(zip(frame.itertuples(index=False, name=None), table.to_numpy(), strict=True))
    items = dict(zip(cells, points, strict=True)) if points is not None else {}
    xs = style.shown_levels(frame, by[0], order)
    series = [(level,) for level in style.shown_levels(frame, by[1], order)] if by[1:] else [()]
    panels = style.panels(frame, by[2:], order)
    numeric = curve or (not bars and by[0] in ("epoch", _POSITION))
    places = np.array([float(x) for x in xs]) if numeric else np.arange(len(xs))
    width = 3.0 if curve else max(2.6, 0.22 * len(xs) * (len(series) if bars else 1))
    figure, axes = style.grid(len(panels), width, 2.3 if len(panels) <= 4 else 1.7, sharey=True)
    handles = {}
    for axis, panel in zip(axes, panels, strict=True):
        for number, levels in enumerate(series):
            rows = [cells.get((x, *levels, *panel.values()), [np.nan] * 3) for x in xs]
            mean, low, high = np.array(rows).T
            errors = np.clip([mean - low, high - mean], 0, None)
            step = (0.8 if bars else 0 if curve else 0.16) / len(series)
            x, colour = places + (number - (len(series) - 1) / 2) * step, style.colour(number)
            for at, level in zip(x, xs, strict=True):
                own = items.get((level, *levels, *panel.values()), [])
                spread = np.linspace(-0.3, 0.3, len(own) + 2)[1:-1] * step
                axis.scatter(
                    at + spread, own, 4, colour, alpha=0.9 if bars else 0.3, lw=0, zorder=2
                )
            if bars:
                handle = axis.bar(x, mean, step * 0.92, color=(colour, 0.4 if items else 1))
                axis.errorbar(
                    x, mean, errors, fmt="none", ecolor="black", lw=0.8, capsize=2, zorder=3
                )
                for empty in x[np.isnan(mean)]:
                    axis.text(empty, 0, " no rows", rotation=90, ha="center", va="bottom", size=6)
            else:
                look = {"color": colour, "marker": style.marker(number), "ms": 3.5, "lw": 1.1}
                has = ~np.isnan(mean) | (not curve)  # models need not share their steps
                handle = axis.errorbar(x[has], mean[has], errors[:, has], elinewidth=0.7, **look)
            handles["".join(levels)] = handle
        if curve:
            _scale(axis, places)
        elif numeric:
            axis.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        else:
            crowded = sum(map(len, xs)) > 110 / max(len(panels[:4]), 2.5)
            slant = {"rotation": 30, "ha": "right"} if crowded else {}
            axis.set_xticks(places, xs, **slant)
        if not curve:
            axis.set_xlim(places.min() - 0.5, places.max() + 0.5)
        axis.set_title(style.panel_title(panel))
    if by[1:]:
        style.legend(figure, handles, by[1])
    return figure, axes


def _scale(axis: Any, places: np.ndarray) -> None:
    """Sizes and training steps mostly grow by multiples."""
    above = places[places > 0]
    if places.min() >= 0 and len(above) and above.max() >= 10 * above.min():
        if places.min() > 0:
            axis.set_xscale("log")
        else:
            axis.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(above.min())))
    axis.xaxis.set_major_formatter(EngFormatter(sep=""))
    axis.xaxis.set_minor_formatter(NullFormatter())
    axis.autoscale(axis="x")


def draw_loss(loss: pd.DataFrame) -> Drawing:
    figure, (axis,) = style.grid(1, 3, 2.2)
    handles = {}
    for number, (model, runs) in enumerate(loss.groupby("model", sort=False)):
        look = {"color": style.colour(number), "marker": style.marker(number), "ms": 3.5}
        for _, run in runs.groupby("seed"):
            (handles[str(model)],) = axis.plot(run["epoch"], run["loss"], **look)
    axis.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axis.set(
        xlabel="epoch",
        ylabel="Cross-entropy (nats per sentence)",
        ylim=(0, 1.1 * loss["loss"].max()),
    )
    style.legend(figure, handles, "model")
    return Drawing(figure, "Mean training loss in each epoch, with one line per seed.")
