"""Put together the rows of a human analysis: all of its columns but the models' values."""

import pandas as pd

from headwise.analyses.human import FITTED
from headwise.formula import Formula
from headwise.human.columns import Columns
from headwise.human.rows import Selection
from headwise.problems import suggest
from headwise.stats.design import FOLD, PERSON, STIMULUS
from headwise.stimuli.table import MISSING, match_level


def add_columns(columns: Columns, formula: Formula, names: list[str], data: pd.DataFrame) -> None:
    check, response = columns.check, formula.response.column
    for name in (own for own in check.analysis.levels if own not in [response, *names]):
        check.error("levels", f'"{name}" is not in the formula. {suggest(name, names)}')
    if order := check.analysis.levels.get(response):
        ranks = range(1, len(order) + 1) if check.analysis.family == "ordinal" else (1, 0)
        if len(order) != len(ranks):
            advice = 'list the answer that counts as 1, then the other; or add "family: ordinal".'
            check.error("levels", advice)
        elif (cells := _levelled(columns, response, order)) is not None:
            data["value"] = cells.map(dict(zip(order, ranks, strict=True))).astype(float)
    else:
        data["value"] = columns.numbers(response, "formula")
    for name in names:
        declared = columns.levels(name)
        if name not in formula.predictors:
            cells = columns.text(name, "formula")
            data[name] = None if cells is None else cells.mask(cells == "")
        elif declared:
            order = [
                match_level(own, declared) or own
                for own in check.analysis.levels.get(name, declared)
            ]
            if sorted(order) != sorted(declared):
                check.error(
                    "levels", f'give {name} all of {", ".join(declared)}; filter with "where".'
                )
            check.levels[name], data[name] = order, _levelled(columns, name, declared)
        else:
            data[name] = columns.numbers(name, "formula")


def _levelled(columns: Columns, name: str, levels: list[str]) -> pd.Series | None:
    """The stimuli's levels have been checked, but for fillers, which need none."""
    if (cells := columns.text(name, "formula")) is None:
        return None
    found = cells.map({cell: match_level(cell, levels) for cell in cells.unique()})
    if name not in columns.check.design.factors:
        for cell in cells[found.isna() & ~cells.isin(MISSING)].unique():
            message = f'"{cell}" is not a level of {name}. {suggest(cell, levels)}'
            columns.joined.table.error(name, message, cells.index[cells == cell])
    return found


def select_rows(columns: Columns, data: pd.DataFrame, response: str) -> Selection:
    selection, keys = Selection(columns), columns.joined.keys
    selection.apply_where()
    for exclusions in [*([keys.exclude] if keys else []), columns.check.analysis.exclude]:
        selection.exclude(exclusions)
    for name in (own for own in data.columns if not own.startswith(" word")):
        said = response if name == "value" else name.removeprefix(" row:")
        selection.leave_out(data[name].isna(), f"without a value of {said}", even_if_none=False)
    if not selection.keep.any() and columns.check.sound:
        columns.check.error("", f"no row is left. {' '.join(selection.told())}")
    return selection


def with_design(selection: Selection, data: pd.DataFrame, has_folds: bool) -> pd.DataFrame:
    joined, folds = selection.columns.joined, selection.columns.check.analysis.folds
    data[STIMULUS], data[FITTED] = joined.at_place("stimulus") + 1, True
    data[" number"] = joined.at_place("number")
    if joined.person:
        data[PERSON] = pd.factorize(joined.table.column(joined.person).loc[data.index])[0] + 1
    if has_folds:
        data[FOLD] = selection.folds(None if folds.isdecimal() else selection.named_folds())
    return data[selection.keep].astype({FOLD: int} if has_folds else {})
