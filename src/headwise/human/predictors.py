"""Say where each measure in a formula is looked up, and with which models."""

import pandas as pd

from headwise.analyses.human import Predictor
from headwise.formula import lagged
from headwise.human.columns import Columns
from headwise.human.places import take
from headwise.plan.measures import CheckedMeasure
from headwise.plan.scope import run_conditions, spell_where


def plan_predictor(
    columns: Columns, column: str, measure: CheckedMeasure, data: pd.DataFrame
) -> Predictor:
    """Add to `data` the row and the word at which the column takes its value."""
    check, joined, (name, lag) = columns.check, columns.joined, lagged(column)
    of_words = joined.by_word and measure.measure.per_word and not check.design.word_places
    if columns.is_column(name):
        check.error("formula", f'"{name}" is both a measure and a column. Rename one of them.')
    elif set(measure.scope.variants) - ({"region"} if of_words else set()):
        check.error("formula", f"{name} has regions or interventions. Use a plain measure.")
    elif lag and not of_words and not check.design.word_places:
        advice = "Use surprisal, or stimuli with a word a row."
        check.error("formula", f"{name} has one value a sentence, so it has no lag. {advice}")
    places, at = joined.places, columns.lagged_places(lag)
    rows = places["row"]
    if measure.measure.per_item:
        rows = rows.map(check.design.frame["item"]).map(measure.scope.rows.set_index("item")["row"])
    elif check.design.word_places:  # of a word's rows, any that the measure covers will do
        covered = rows.where(rows.isin(measure.scope.rows["row"]))
        rows = covered.fillna(
            covered.groupby([places["text"], places["number"]]).transform("first")
        )
    rows = take(rows.where(rows.isin(measure.scope.rows["row"])), at, columns.index)
    predictor = Predictor(measure=name, of_words=of_words, unit=_unit(measure, of_words))
    data[predictor.row(column)] = rows
    data[predictor.word(column)] = take(places["number"], at, columns.index) * of_words
    return predictor


def _unit(measure: CheckedMeasure, of_words: bool) -> str:
    """As in "ms per bit"."""
    return "bit" if of_words or "(bits" in measure.measure.unit() else "unit"


def plan_runs(
    columns: Columns, measures: dict[str, CheckedMeasure]
) -> dict[str, dict[str, dict[str, list[str]]]]:
    """Return, for each fit, the model, epoch and seed that each measure is taken from. A measure
    of one model goes into every fit."""
    check, chosen = columns.check, {}
    where = run_conditions(check.analysis.where)
    for name, measure in measures.items():
        levels = {
            key: own
            for key, own in measure.scope.levels.items()
            if key in ("model", "epoch", "seed")
        }
        own = {k: v for k, v in where.items() if k != "model" or len(levels["model"]) > 1}
        chosen[name] = levels | (
            spell_where(check.design, own, levels, (*check.key, "where")) or {}
        )
        for key in (key for key in ("epoch", "seed") if len(chosen[name].get(key, ())) > 1):
            check.error("where", f"{name} has several of {key}. Choose one here.")
    several = {tuple(own["model"]) for own in chosen.values() if len(own["model"]) > 1}
    if len(several) > 1:
        check.error("formula", 'its measures are of different models. Choose some with "where".')
    if not several:
        return {" + ".join(dict.fromkeys(own["model"][0] for own in chosen.values())): chosen}
    return {
        model: {
            n: own | {"model": [model]} if own["model"][1:] else own for n, own in chosen.items()
        }
        for model in min(several)
    }
