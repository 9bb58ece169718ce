"""Mark the rows on which bits are converted, and those whose effects are predicted."""

import pandas as pd

from headwise.analyses.human import EFFECT_CELL, EFFECT_LEVEL, FITTED, PlannedEffects
from headwise.human.columns import Columns
from headwise.selection import describe_where

MOST_CELLS = 48


def plan_effects(columns: Columns, data: pd.DataFrame, has_measure: bool) -> PlannedEffects | None:
    check = columns.check
    if not (asked := check.analysis.effects):
        return None
    levels = check.analysis.levels.get(asked.compare) or columns.levels(asked.compare) or []
    cells = {name: columns.text(name, "effects") for name in [asked.compare, *(asked.within or [])]}
    for name, wanted in asked.convert_on.items():
        data[FITTED] &= columns.having(name, wanted, "effects").loc[data.index]
    if check.sound and (len(levels) != 2 or not has_measure or not data[FITTED].any()):
        needs = 'a measure in the formula, a factor of two levels, and some rows under "convert_on"'
        check.error("effects", f"it needs {needs}.")
    if not check.sound:
        return None
    table = pd.DataFrame(cells).loc[data.index]
    data[EFFECT_LEVEL] = (
        table.pop(asked.compare).map(dict(zip(levels, (1, 2), strict=True))).fillna(0)
    )
    table = table[data[EFFECT_LEVEL] > 0]
    distinct = table.drop_duplicates().to_dict("records") if asked.within else [{}]
    distinct.sort(key=lambda cell: [_rank(columns.levels(str(k)), v) for k, v in cell.items()])
    numbers = {tuple(cell.values()): number for number, cell in enumerate(distinct, 1)}
    found = [numbers[tuple(own)] for own in table.to_numpy()]
    data[EFFECT_CELL] = pd.Series(found, table.index, dtype=int).reindex(data.index, fill_value=0)
    if not 0 < len(set(found)) <= MOST_CELLS:
        check.error("effects", f"it has {len(set(found))} cells, and may have 1 to {MOST_CELLS}.")
    return PlannedEffects(
        compare=asked.compare,
        levels=levels,
        cells=[{str(name): level for name, level in cell.items()} for cell in distinct],
        convert_on=describe_where(asked.convert_on),
        overlap=bool((data[FITTED] & (data[EFFECT_LEVEL] > 0)).any()),
    )


def _rank(declared: list[str] | None, level: str) -> tuple[int, str]:
    return (declared.index(level) if declared and level in declared else len(level), level)
