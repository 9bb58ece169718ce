"""Test each term at every head, corrected by a by-item max-statistic permutation test."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from headwise.formula import Formula
from headwise.measures.heads import HeadBlock
from headwise.models.spec import Numbers
from headwise.selection import Where, select, with_columns
from headwise.stats.coding import contrasts, term_meanings
from headwise.stats.results import ALPHA, ScannedTerm, ScanResult, StrongestHead

if TYPE_CHECKING:
    from headwise.analyses.scan import Scan

PERMUTATIONS_AT_ONCE = 500


def sign_flip_test(effects: Numbers, permutations: int, seed: int) -> tuple[Numbers, Numbers]:
    """Return each column's t and its p corrected over columns; `effects` is item × head.

    Under the null hypothesis an item's contrast is as likely to be negative as positive. Flipping
    it at all heads together keeps their correlation (Nichols & Holmes 2002).
    """
    items = len(effects)
    squares = (effects**2).sum(axis=0)
    # A head that does not vary, such as one that sees no difference yet, has no t.
    testable = np.isfinite(squares) & (effects.std(axis=0) > 0)

    def t_values(signs: Numbers) -> Numbers:
        means = signs @ effects[:, testable] / items
        variances = np.maximum(squares[testable] - items * means**2, 0) / (items - 1)
        with np.errstate(divide="ignore"):
            return np.asarray(means / np.sqrt(variances / items))

    observed = t_values(np.ones((1, items)))[0]
    generator, exceeded = np.random.default_rng(seed), np.zeros(len(observed))
    for start in range(0, permutations, PERMUTATIONS_AT_ONCE):
        count = min(PERMUTATIONS_AT_ONCE, permutations - start)
        largest = np.abs(t_values(generator.choice([-1.0, 1.0], (count, items)))).max(1, initial=0)
        exceeded += (largest[:, None] >= np.abs(observed) * (1 - 1e-9)).sum(axis=0)
    t, p = np.full((2, effects.shape[1]), np.nan)
    t[testable], p[testable] = observed, (1 + exceeded) / (1 + permutations)
    return t, p


def contrast_weights(formula: Formula, levels: Where, coding: str) -> dict[str, Numbers]:
    """Return each term's weight for each cell of the crossed factors."""
    factors = formula.fixed_columns
    coded = np.array(list(product(*(contrasts(levels[f], coding)[0].weights for f in factors))))
    codes = dict(zip(factors, coded.T, strict=True))
    design = [np.prod([codes[v.column] for v in term], axis=0) for term in formula.fixed]
    weights = np.linalg.pinv(np.column_stack([np.ones(len(coded)), *design]))[1:]
    return dict(zip(term_meanings(formula, levels, coding), weights, strict=True))


def scan_heads(
    blocks: Iterable[HeadBlock], columns: pd.DataFrame, scan: Scan
) -> tuple[pd.DataFrame, ScanResult]:
    formula, levels, coding = scan.parsed, scan.levels, scan.coding
    factors = formula.fixed_columns
    frames, arrays = [], []
    for block in blocks:
        numbered = with_columns(block.frame.assign(**{" at": block.frame.index}), columns)
        chosen = select(numbered.set_index(" at"), scan.where)
        if len(chosen):
            unit = pd.Series(
                list(zip(*(chosen[name] for name in scan.unit), strict=True)), chosen.index
            )
            frames.append(pd.concat([unit.rename("item"), chosen[factors].astype(str)], axis=1))
            arrays.append(block.arrays["value"][chosen.index])
    cells = list(product(*(levels[factor] for factor in factors)))
    means, layers, heads = _cell_means(frames, arrays, cells)
    names = ["layer", "head", "term", "estimate", "statistic", "p", "p_corrected"]
    result = ScanResult(
        items=len(means),
        unit=":".join(scan.unit),
        heads=layers * heads,
        seed=scan.seed,
        cautions=scan.cautions,
    )
    if len(means) < 2:
        result.status = "not_estimable"
        result.reason = "Fewer than two items have every cell among the chosen rows."
        return pd.DataFrame(columns=names), result

    weights = contrast_weights(formula, levels, coding).values()
    meanings = term_meanings(formula, levels, coding)
    layer, head = np.indices((layers, heads)).reshape(2, -1) + 1
    tables = []
    for (term, meaning), own in zip(meanings.items(), weights, strict=True):
        effects = np.einsum("c,ich->ih", own, means)  # item × head
        # Cells with the same input differ by float32 rounding, which must not pass for an effect.
        effects[:, np.abs(effects).max(axis=0) <= 1e-5 * np.abs(means).mean(axis=(0, 1))] = 0
        t, corrected = sign_flip_test(effects, scan.permutations, scan.seed)
        p = 2 * special.stdtr(len(means) - 1, -np.abs(t))
        found = (layer, head, term, effects.mean(axis=0), t, p, corrected)
        tables.append(pd.DataFrame(dict(zip(names, found, strict=True))))
        result.terms.append(_summarise(tables[-1], term, meaning))
    return pd.concat(tables, ignore_index=True), result


def _cell_means(
    frames: list[pd.DataFrame], arrays: list[Numbers], cells: list[tuple[str, ...]]
) -> tuple[Numbers, int, int]:
    """Return item × cell × head, for the items that have every cell, and the model's shape."""
    if not frames:
        return np.empty(0), 0, 0
    frame, values = pd.concat(frames), np.concatenate(arrays)
    _, layers, heads = values.shape
    item, names = pd.factorize(frame["item"])
    cell = pd.MultiIndex.from_tuples(cells).get_indexer(pd.MultiIndex.from_frame(frame.iloc[:, 1:]))
    totals, counts = (
        np.zeros((len(names), len(cells), layers * heads)),
        np.zeros((len(names), len(cells))),
    )
    np.add.at(totals, (item, cell), values.reshape(len(values), -1))
    np.add.at(counts, (item, cell), 1)
    whole = counts.all(axis=1)
    return totals[whole] / counts[whole][..., None], layers, heads


def _summarise(table: pd.DataFrame, term: str, meaning: str) -> ScannedTerm:
    ranked = table.dropna().sort_values("statistic", key=np.abs, ascending=False)
    names = [f"{layer}-{head}" for layer, head in zip(ranked["layer"], ranked["head"], strict=True)]
    heads = [
        StrongestHead.model_validate(own | {"head": name})
        for name, own in zip(
            names, ranked[["estimate", "statistic", "p_corrected"]].to_dict("records"), strict=True
        )
    ]
    surviving = [own for own in heads if own.p_corrected < ALPHA]
    return ScannedTerm(
        term=term,
        meaning=meaning,
        surviving=[own.head for own in surviving],
        strongest=next(iter(heads), None),
        largest=max(surviving, key=lambda own: abs(own.estimate), default=None),
    )
