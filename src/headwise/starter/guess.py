"""Guess which columns of a table hold the items, factors and fillers."""

import math
import re
from dataclasses import dataclass, field

import pandas as pd

from headwise.plan.design import RESERVED
from headwise.starter.cells import MOST_LEVELS, Cells, first_named, is_named, levels_of, overlap
from headwise.starter.layouts import Layout, guess_layout
from headwise.stimuli.grid import fold
from headwise.stimuli.table import Table, looks_numeric

VERSION = "Version"
_FILLER = re.compile(r"(fill(er)?s?|practice)([ _.\d-].*)?", re.IGNORECASE)


@dataclass
class Guess:
    layout: Layout
    cells: pd.DataFrame
    """The item and the factors of each sentence that is no filler."""
    fillers: dict[str, list[str]]
    factors: dict[str, list[str]] = field(default_factory=dict)
    conditions: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    version: str = VERSION
    numbers: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)


def guess_columns(table: Table) -> Guess:
    single = [name for name in table.names if table.names.count(name) == 1]
    columns, fillers = _without_fillers({name: table.column(name) for name in single})
    layout = guess_layout(columns, table.file)
    guess = Guess(layout, pd.DataFrame({"item": _items(columns, layout, table)}), fillers)
    guess.unused = [name for name in dict.fromkeys(table.names) if name not in single]
    for name, cells in columns.items():
        levels, numeric = levels_of(cells), looks_numeric(cells)
        if not levels or is_named(name, "aside") or (numeric and len(levels) > 4):
            (guess.numbers if numeric else guess.unused).append(name)
        elif parts := _crossed_parts(levels):
            names = [f"{name}{number + 1}" for number in range(len(parts[levels[0]]))]
            guess.conditions[name] = {c: dict(zip(names, parts[c], strict=True)) for c in levels}
            for number, factor in enumerate(names):
                guess.cells[factor] = cells.map(fold).map(
                    {fold(c): parts[c][number] for c in levels}
                )
        else:
            name = name.capitalize() if name in (*RESERVED, "region") else name
            guess.factors[name], guess.cells[name] = levels, cells.map(fold)
    if layout.versions:
        guess.version = f"Sentence{VERSION}" if table.has(VERSION) else VERSION
        versions = pd.DataFrame({guess.version: list(layout.versions)})
        guess.cells = guess.cells.merge(versions, how="cross")
    return guess


def _without_fillers(columns: Cells) -> tuple[Cells, dict[str, list[str]]]:
    for name, cells in columns.items():
        found = [cell for cell in cells.unique() if _FILLER.fullmatch(cell) and len(cell) < 20]
        kept = ~cells.isin(found)
        if found and kept.any() and cells[kept].nunique() <= MOST_LEVELS:
            return {own: columns[own][kept] for own in columns}, {name: found}
    return columns, {}


def _items(columns: Cells, layout: Layout, table: Table) -> pd.Series:
    sentences = layout.sentences[0]
    if "item" in layout.keys:
        return table.column(str(layout.keys["item"])).loc[sentences.index]
    layout.keys["item"] = item = _item_column(columns) or "row"
    if item not in columns:
        return sentences.index.to_series()
    items = columns.pop(item)
    for name, cells in columns.items():
        if levels_of(cells) and not is_named(name, "aside"):
            pairs = sentences.groupby([items, cells]).first().unstack().iloc[:, :2].dropna()
            # Sentences that share a number, and next to no words, are not one item.
            least = 0.5 if is_named(name, "experiment") else 0.1
            if len(pairs) > 1 and overlap(pairs.iloc[:, 0], pairs.iloc[:, 1]) < least:
                layout.keys["item"] = [name, item]
                return cells + ":" + items
    return items


def _item_column(columns: Cells) -> str | None:
    filled = {name: cells for name, cells in columns.items() if (cells != "").mean() > 0.8}
    if named := first_named(filled, "item"):
        return named
    for name, cells in filled.items():
        sizes = cells.value_counts()
        if len(sizes) > MOST_LEVELS and sizes.min() == sizes.max() > 1:
            return name
    return None


def _crossed_parts(levels: list[str]) -> dict[str, list[str]]:
    """Return the parts of names such as short_comma, if they are all the cells of a design."""
    parts = {level: re.split(r"[_ ./-]", level) for level in levels}
    if len({len(own) for own in parts.values()}) > 1 or not all(map(all, parts.values())):
        return {}
    sizes = [len(set(own)) for own in zip(*parts.values(), strict=True)]
    return parts if len(sizes) > 1 and min(sizes) > 1 and math.prod(sizes) == len(levels) else {}
