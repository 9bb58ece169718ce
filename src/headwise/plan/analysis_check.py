"""One analysis under check: what its kind may ask of the study, and how it reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from headwise.formula import Formula, FormulaError, parse_formula
from headwise.plan.design import Design
from headwise.plan.measures import CheckedMeasure
from headwise.problems import suggest
from headwise.stats.results import Comparison
from headwise.stimuli.grid import fold
from headwise.study.schema import Analysis


@dataclass
class AnalysisCheck:
    design: Design
    name: str
    analysis: Analysis
    measure: CheckedMeasure = field(init=False)
    where: dict[str, list[str]] = field(default_factory=dict)
    levels: dict[str, list[str]] = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)
    sound: bool = True

    @property
    def key(self) -> tuple[str, str]:
        return "analyses", self.name

    @property
    def family(self) -> Literal["gaussian", "binomial"]:
        return self.analysis.family or ("binomial" if self.measure.measure.binary else "gaussian")

    def error(self, key: str, message: str) -> None:
        self.sound = False
        self.design.file.error((*self.key, *filter(None, [key])), message)

    def caution(self, message: str) -> None:
        self.cautions.append(message)
        self.design.file.warn(self.key, message)

    def typed_formula(self) -> Formula | None:
        if not self.analysis.formula:
            self.error("", '"formula" is missing. Add one, such as value ~ A + (1 | item).')
            return None
        try:
            formula = parse_formula(self.analysis.formula)
        except FormulaError as error:
            self.error("formula", f"{error}.")
            return None
        # The item column's own name will do for "item".
        item, factors = fold(self.design.file.study.columns.item), self.design.factors
        random = []
        for effect in formula.random:
            own = ("item" if fold(c) == item and c not in factors else c for c in effect.group)
            random.append(replace(effect, group=tuple(own)))
        return replace(formula, random=tuple(random))

    def factors(self, formula: Formula) -> list[str]:
        return [column for column in formula.fixed_columns if column in self.levels]

    def require_factor(self, column: str, formula: Formula, key: str) -> None:
        if column not in (factors := self.factors(formula)):
            self.error(
                key, f'"{column}" is not a factor of the formula. {suggest(column, factors)}'
            )

    def comparisons(self, formula: Formula) -> list[Comparison]:
        """Return those that the study declares."""
        planned = []
        for entry in self.analysis.comparisons or []:
            within = entry.within or []
            for column in [entry.compare, *within]:
                self.require_factor(column, formula, "comparisons")
            if entry.compare in within or len(self.levels.get(entry.compare, "..")) < 2:
                self.error("comparisons", f"{entry.compare} has nothing to be compared with here.")
            planned.append(Comparison(compare=entry.compare, within=within))
        return planned

    def warn_of_pooling(self, tested: Sequence[Sequence[str]], data: pd.DataFrame) -> None:
        """`tested` has the columns of each test."""
        for column in ("model", "epoch", "seed"):
            if data[column].nunique() > 1 and any(column not in columns for columns in tested):
                self.caution(
                    f"It pools {data[column].nunique()} levels of {column}, so each sentence "
                    f"counts more than once. Put {column} in every test, or choose one with "
                    '"where".'
                )
