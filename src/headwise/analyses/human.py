"""People's responses, predicted from each model's measures in turn."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import pandas as pd

from headwise.analyses.base import Procedure
from headwise.analyses.regression import Regression
from headwise.formula import Formula, lagged
from headwise.report import human as telling
from headwise.stats.against_people import EFFECT_ROWS
from headwise.stats.fit import FILES, RESIDUALS
from headwise.stats.human_results import HumanResult
from headwise.typed import Typed

if TYPE_CHECKING:
    from headwise.plan.analysis_check import AnalysisCheck
    from headwise.report.finding import Finding
    from headwise.report.numbers import Table
    from headwise.study.schema import Analysis

FITTED, EFFECT_LEVEL, EFFECT_CELL = " fitted", " level", " cell"
Part = Literal["slopes", "relation", "gains", "effects", "items"]


class Predictor(Typed):
    """A measure, or a lag of one."""

    measure: str
    of_words: bool
    unit: str

    @property
    def file(self) -> str:
        return f"{'words' if self.of_words else 'measures'}/{self.measure}.parquet"

    @staticmethod
    def row(column: str) -> str:
        return f" row:{column}"

    @staticmethod
    def word(column: str) -> str:
        return f" word:{column}"


class PlannedEffects(Typed):
    compare: str
    levels: list[str]
    cells: list[dict[str, str]]
    convert_on: str
    overlap: bool
    """Some rows of the effects are among those that are fitted."""


class Human(Procedure[HumanResult]):
    rule = "fit"
    env = "r"
    record = "fit.json"
    unused_keys = ("test", "heads", "permutations", "follow_up", "alternative_to", "attention")

    kind: Literal["human"] = "human"
    regression: Regression
    predictors: dict[str, Predictor]
    runs: dict[str, dict[str, dict[str, list[str]]]]
    """For each fit, the model, epoch and seed of each measure."""
    baseline: str | None
    folds: str
    effects: PlannedEffects | None
    unit: str
    told: list[str]
    """What became of the table's rows."""
    seed: int

    @classmethod
    def is_asked_by(cls, analysis: Analysis) -> bool:
        return not analysis.measure

    @classmethod
    def plan(cls, check: AnalysisCheck, formula: Formula, data: pd.DataFrame) -> Self:
        raise TypeError("its rows are not a measure's, and so plan/human.py plans it")

    def reads(self, measures: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(own.file for own in self.predictors.values()))

    def folder_of(self, model: str) -> str:
        return f"models/{model}" if len(self.runs) > 1 else ""

    def files(self) -> list[str]:
        each = [*FILES, *[RESIDUALS] * (self.regression.family != "ordinal")]
        each += [EFFECT_ROWS] * bool(self.effects)
        inside = [
            Path(self.folder_of(model), own).as_posix() for model in self.runs for own in each
        ]
        shared = [*FILES, "by_stimulus.tsv", *["correlations.tsv"] * bool(self.main_predictor)]
        shared += ["comparison.tsv", "comparison_pairs.tsv"] * bool(self.baseline)
        shared += ["effects.tsv", "item_effects.tsv"] * bool(self.effects)
        return list(dict.fromkeys([*shared, *inside]))

    @property
    def main_predictor(self) -> str:
        """The first measure that is no control, by choice without a lag."""
        asked = (own for own in self.predictors if own not in self.regression.controls)
        return min(asked, key=lambda own: lagged(own)[1], default="")

    def figures(self) -> list[Part]:
        drawn: dict[Part, object] = {
            "slopes": self.parsed.fixed,
            "relation": self.main_predictor,
            "gains": self.baseline,
            "effects": self.effects,
            "items": self.effects,
        }
        return [part for part, shown in drawn.items() if shown]

    def labels(self) -> list[str]:
        cells = (
            text for cell in (self.effects.cells if self.effects else []) for text in cell.values()
        )
        return [self.formula, *self.runs, *(t for own in self.levels.values() for t in own), *cells]

    def response_label(self) -> str:
        return self.parsed.response.column + f" ({self.unit})" * bool(self.unit)

    def run(self, values: Sequence[Path], columns: pd.DataFrame, folder: Path) -> HumanResult:
        from headwise.stats.human_fits import fit_each_model  # it imports this module

        return fit_each_model(self, dict(zip(self.reads([]), values, strict=True)), columns, folder)

    def result_in(self, folder: Path) -> HumanResult:
        return HumanResult.read(folder / self.record)

    def summary(self) -> str:
        return "\n    ".join([self.formula, *self.told])

    def method(self, result: HumanResult) -> str:
        return telling.method(self, result)

    def method_notes(self) -> list[str]:
        return [*self.regression.method_notes(), *telling.method_notes(self)]

    def tell(self, result: HumanResult, finding: Finding, quantity: str) -> None:
        telling.tell(self, result, finding)

    def tables(self, result: HumanResult) -> list[Table]:
        return telling.tables(self, result)
