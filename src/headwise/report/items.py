"""The stimuli in the report: one example item, and the data behind the item view."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from headwise.files import Json
from headwise.report.results import Results
from headwise.selection import select
from headwise.study.labels import Labels
from headwise.tables import read_parquet

EXAMPLE_ROWS, EXAMPLE_LETTERS = 8, 240
MOST_ITEMS, MOST_WORDS, MOST_SERIES = 200, 30_000, 24


class Line(NamedTuple):
    condition: str
    parts: list[tuple[str, str]]
    """The sentence's stretches, each with the region that it is, if any."""


class Stimuli:
    def __init__(self, results: Results) -> None:
        self.results, plan = results, results.plan
        self.labels, self.factors = Labels(plan.labels), list(plan.stimuli.factors)
        self.rows = read_parquet(results.folder / plan.stimuli.table).set_index("row")
        self.marks = read_parquet(results.folder / plan.stimuli.marks)

    def _condition(self, row: int) -> str:
        cell = {name: str(self.rows.at[row, name]) for name in self.factors}
        every = [
            own
            for each in self.labels.levels(self.results.plan.stimuli.factors).values()
            for own in each
        ]
        if len(set(every)) < len(every):  # a level alone would not say whose it is
            return self.labels.cell(cell)
        return ", ".join(filter(None, (self.labels.level(*own) for own in cell.items())))

    def example(self) -> tuple[list[Line], str]:
        """Return the first item's conditions, and what the reader should know of them."""
        # A trained study measures only its test rows.
        marked = self.rows.index.to_series().isin(self.marks["row"])
        item = marked.groupby(self.rows["item"], sort=False).mean().idxmax()
        own = self.rows[self.rows["item"] == item]
        if self.results.plan.stimuli.by_word:
            text = " ".join(own["sentence"])
            return [Line("", [(text[:EXAMPLE_LETTERS], "")])], f"The start of text {item}."
        if marked.any() and not self.results.plan.training:
            own = own[marked[own.index]]
        own = own.drop_duplicates([*self.factors, "sentence"])
        lines = [Line(self._condition(row), self._parts(row)) for row in own.index[:EXAMPLE_ROWS]]
        some = f", in {EXAMPLE_ROWS} of its {len(own)} conditions" * (len(own) > EXAMPLE_ROWS)
        return lines, f"Item {item} of {self.results.plan.stimuli.items:,}{some}."

    def _parts(self, row: int, measure: str | None = None) -> list[tuple[str, str]]:
        marks = self.marks[self.marks["row"] == row]
        marks = marks[marks["measure"] == measure] if measure else marks
        text, parts, done = str(self.rows.at[row, "sentence"]), [], 0
        for region, start, end in marks.sort_values("start")[["region", "start", "end"]].to_numpy():
            if done <= start < end:
                parts += [(text[done:start], ""), (text[start:end], region)]
                done = end
        rest = (
            text[done:]
            if len(text) - done < EXAMPLE_LETTERS
            else f"{text[done:][:EXAMPLE_LETTERS]} …"
        )
        context = str(self.rows.at[row, "(context)"]) if "(context)" in self.rows else ""
        before = f"[{'… ' * (len(context) > EXAMPLE_LETTERS)}{context[-EXAMPLE_LETTERS:]}] " * bool(
            context
        )
        return [own for own in [(before, ""), *parts, (rest, "")] if own[0]]

    def view(self) -> Json:
        """Each series is one measure in one model. Its items come with the most unusual first."""
        series = list(self._series())
        return {
            "series": [self._items(*own) for own in series[:MOST_SERIES]],
            "more": max(len(series) - MOST_SERIES, 0),
        }

    def _series(self) -> Iterator[tuple[str, str, dict[str, list[str]]]]:
        for name, planned in self.results.plan.measures.items():
            if not planned.measure.per_item and not planned.measure.of_classifier:
                run = {
                    key: planned.levels[key][:1]
                    for key in ("epoch", "seed", "intervention")
                    if key in planned.levels
                }
                when = f", epoch {run['epoch'][0]}" * planned.trained
                for model in planned.levels["model"]:
                    yield name, f"{name} in {model}{when}", run | {"model": [model]}

    def _items(self, name: str, title: str, run: dict[str, list[str]]) -> Json:
        measure, folder = self.results.plan.measures[name].measure, self.results.folder
        values = select(read_parquet(folder / f"measures/{name}.parquet"), run)
        values = values[values["row"].isin(self.rows.index)]
        cell = values.groupby(
            [own for own in [*self.factors, "region"] if own in values] or np.zeros(len(values))
        )["value"]
        odd = ((values["value"] - cell.transform("mean")) / cell.transform("std")).abs().fillna(0)
        ranked = (
            odd.groupby(values["item"], sort=False)
            .max()
            .sort_values(ascending=False, kind="stable")
        )
        words = (
            select(read_parquet(folder / f"words/{name}.parquet"), run)
            if measure.per_word
            else None
        )
        if words is not None:
            words = words[words["item"].isin(ranked.index[:MOST_ITEMS])]
        by_item, items, size = values.groupby("item", sort=False), [], 0
        by_row = (
            dict(list(words.groupby("row")))
            if words is not None and not self.results.plan.stimuli.by_word
            else {}
        )
        for item, score in list(ranked.items())[:MOST_ITEMS]:
            if size < MOST_WORDS:
                lines = list(self._lines(name, by_item.get_group(item), by_row))
                size += sum(len(line["words"]) for line in lines)
                items.append({"item": item, "odd": round(score, 1), "lines": lines})
        return {"title": title, "unit": measure.unit(), "items": items, "of": len(ranked)}

    def _lines(
        self, name: str, values: pd.DataFrame, words: dict[Any, pd.DataFrame]
    ) -> Iterator[Json]:
        """A word is its text, its value if it has one, and whether it is in a region."""
        if self.results.plan.stimuli.by_word:
            for condition, own in values.groupby(values["row"].map(self._condition), sort=False):
                pairs = zip(self.rows["sentence"].loc[own["row"]], own["value"], strict=True)
                yield {"condition": condition, "words": [[w, _short(v), False] for w, v in pairs]}
            return
        for row in values["row"].unique():
            own = values[values["row"] == row]["value"]
            if row in words:
                listed = words[row][["word", "value", "in_region"]].to_numpy()
                whole = bool(listed[:, 2].all())
                shown = [
                    [word, _short(value), bool(inside) and not whole]
                    for word, value, inside in listed
                ]
            else:
                shown = [
                    [text.strip(), None, bool(region)]
                    for text, region in self._parts(row, name)
                    if text.strip()
                ]
            yield {
                "condition": self._condition(row),
                "words": shown,
                "value": list(map(_short, own)),
            }


def _short(value: float) -> float | None:
    return float(f"{value:.3g}") if np.isfinite(value) else None
