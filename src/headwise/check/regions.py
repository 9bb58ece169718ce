"""Locate a measure's regions, and look for what could pass for an effect of condition."""

from collections.abc import Sequence

import pandas as pd

from headwise.check.design import Design
from headwise.stimuli.regions import RegionError, Span, find_region, tile_regions
from headwise.study.yaml_text import Key

NOTABLE_DIFFERENCE = 0.05


def region_spans(design: Design, column: str, rows: Sequence[int], key: Key) -> dict[int, Span]:
    """Return the span in each row that has one; the others are reported."""
    if not design.require(column, key):
        return {}
    spans = {}
    cells, sentences = design.table.filled(column, rows), design.frame["sentence"].loc[rows]
    for row, cell, sentence in zip(rows, cells, sentences, strict=True):
        if cell and sentence:
            try:
                spans[row] = find_region(sentence, cell)
            except RegionError as error:
                design.table.error(column, str(error), [row])
    return spans


def tiled_spans(
    design: Design, columns: Sequence[str], rows: Sequence[int], key: Key
) -> dict[int, list[Span]]:
    found = [design.table.column(name).loc[rows] for name in columns if design.require(name, key)]
    if len(found) < len(columns):
        return {}
    spans = {}
    for row, sentence, *cells in zip(rows, design.frame["sentence"].loc[rows], *found, strict=True):
        try:
            spans[row] = tile_regions(sentence, cells)
        except RegionError as error:
            design.table.error(columns[0], str(error), [row])
    return spans


def warn_of_confounds(
    design: Design, model: str, quantities: dict[str, dict[int, int]], key: Key
) -> bool:
    """Warn where a count of tokens, given by row, differs between a factor's levels."""
    differences = []
    for name, counts in quantities.items():
        values = pd.Series(counts, dtype=float)
        for factor in design.factors:
            means = values.groupby(design.frame[factor].loc[values.index]).mean()
            if len(means) > 1 and means.max() - means.min() >= NOTABLE_DIFFERENCE:
                order = [level for level in design.file.study.factors[factor] if level in means]
                shown = ", ".join(f"{level} {means[level]:.2f}" for level in order)
                differences.append(f"{name} by {factor} ({shown})")
    if differences:
        design.file.warn(
            key,
            f"in {model}, these means differ by condition and can pass for an effect: "
            f"{'; '.join(differences)}.",
        )
    return bool(differences)
