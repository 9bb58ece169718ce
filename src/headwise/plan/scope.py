"""Which rows, models and epochs a measure covers, and how a `where` narrows them."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import pandas as pd

from headwise.measures.base import Measure
from headwise.models.spec import Run
from headwise.plan.design import Design
from headwise.problems import suggest
from headwise.selection import OUTCOME_LEVELS, RUN_COLUMNS, Where, select
from headwise.stimuli.table import match_level
from headwise.study.load import StudyFile
from headwise.study.yaml_text import Key


@dataclass
class Scope:
    rows: pd.DataFrame
    """`row`, `item` and the factors."""
    runs: list[Run]
    levels: dict[str, list[str]]
    """The ordered levels of every column that can stand as a factor."""
    outcomes: dict[str, list[str]]
    """The conditions that must wait for training."""
    variants: dict[str, list[str]]
    """The factors that the measure adds, such as `region`: a row has a value at each level."""

    def observations(self, where: Where) -> pd.DataFrame:
        """Return the rows that the measure will have, as far as they are known before it runs."""
        runs = pd.DataFrame([run_cell(run) for run in self.runs])
        runs = select(runs, {name: where[name] for name in runs.columns if name in where})
        found = self.rows.merge(runs, how="cross")
        for name, levels in self.variants.items():
            found = found.merge(pd.DataFrame({name: where.get(name, levels)}), how="cross")
        return found

    def keep_one_row_per_item(self) -> None:
        """Only the factors that an item keeps constant remain."""
        varying = self.rows.drop(columns="row").groupby("item").nunique().gt(1).any()
        dropped = list(varying.index[varying])
        self.rows = self.rows.drop_duplicates("item").drop(columns=dropped)
        for name in dropped:
            del self.levels[name]


def run_cell(run: Run) -> dict[str, str]:
    return {"model": run.model, "epoch": str(run.epoch), "seed": str(run.seed)}


def run_levels(file: StudyFile) -> dict[str, list[str]]:
    levels = {"model": list(file.models), "epoch": ["0"]}
    if training := file.study.training:
        levels["epoch"] = [str(epoch) for epoch in range(training.epochs, -1, -1)]
        levels |= {"seed": list(map(str, training.seeds)), **OUTCOME_LEVELS}
    return levels


def spell_where(
    design: Design, where: Where, levels: Where, key: Key
) -> dict[str, list[str]] | None:
    """Return `where` with its levels spelled as in `levels`, or None after an error."""
    spelled: dict[str, list[str]] = {}
    sound = True
    for column, wanted in where.items():
        if column not in levels:
            hint = 'It needs a "training" block.' if column in RUN_COLUMNS else ""
            message = f'"{column}" is not a factor here. {hint or suggest(column, levels)}'
            design.file.error((*key, column), message)
            sound = False
            continue
        for text in wanted:
            if level := match_level(text, levels[column]):
                spelled.setdefault(column, []).append(level)
                continue
            members = design.file.models if column == "model" else {}
            if own := [m for m in levels[column] if m in members and members[m].entry == text]:
                spelled.setdefault(column, []).extend(own)
                continue
            message = f'"{text}" is not a level of {column} here. {suggest(text, levels[column])}'
            if column == "epoch" and text.isdigit():
                message = f"epoch {text} is not there. The epochs are {_span(levels[column])}."
            design.file.error((*key, column), message)
            sound = False
    return spelled if sound else None


def _span(epochs: Sequence[str]) -> str:
    numbers = sorted(map(int, epochs))
    whole = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[-1] + 1))
    return f"{numbers[0]} to {numbers[-1]}" if whole else ", ".join(map(str, numbers))


def run_conditions(where: Where, also: Container[str] = ()) -> Where:
    return {name: own for name, own in where.items() if name in RUN_COLUMNS or name in also}


def measure_scope(
    design: Design, measure: Measure, test_rows: list[int] | None, key: Key
) -> Scope | None:
    """Return None after an error."""
    study, key = design.file.study, (*key, "where")
    levels = run_levels(design.file)
    rows = design.covered(measure.where, key)
    chosen = spell_where(design, run_conditions(measure.where), levels, key)
    if rows is None or chosen is None:
        return None
    if test_rows is not None:
        rows = rows.intersection(test_rows)
    if rows.empty:
        side = "test " if study.training else ""
        design.file.error(key, f"no {side}row meets all of these conditions. Loosen them.")
        return None
    chosen.setdefault("epoch", measure.usual_epochs(levels["epoch"]))
    levels = {
        name: [level for level in order if level in chosen.get(name, order)]
        for name, order in levels.items()
    }
    seeds: list[int | None] = [int(seed) for seed in levels.get("seed", [])]
    runs = [
        Run(model, int(epoch), seed)
        for model in levels["model"]
        for seed in seeds or [None]
        for epoch in reversed(levels["epoch"])
    ]
    frame = design.frame.loc[rows, ["item", *design.factors]].rename_axis("row").reset_index()
    levels = {name: study.factors[name] for name in design.factors} | levels
    outcomes, variants = {c: chosen[c] for c in OUTCOME_LEVELS if c in chosen}, measure.factors()
    design.reserve(variants)
    return Scope(frame, runs, variants | levels, outcomes, variants)
