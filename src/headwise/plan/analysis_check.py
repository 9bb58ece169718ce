"""One analysis under check: what its kind may ask of the study, and how it reports."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from headwise.formula import Formula, FormulaError, lagged, parse_formula
from headwise.plan.design import Design
from headwise.plan.measures import CheckedMeasure
from headwise.problems import suggest
from headwise.stats.design import numbered
from headwise.stats.results import Comparison, Family
from headwise.stimuli.grid import fold
from headwise.stimuli.table import match_level
from headwise.study.fields import Weights
from headwise.study.schema import Analysis

MAX_COMPARISONS = 1000


@dataclass
class AnalysisCheck:
    design: Design
    name: str
    analysis: Analysis
    measure: CheckedMeasure = field(init=False)
    measures: dict[str, CheckedMeasure] = field(default_factory=dict)
    where: dict[str, list[str]] = field(default_factory=dict)
    levels: dict[str, list[str]] = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    """The formula's columns that are numbers of the models."""
    sound: bool = True

    @property
    def key(self) -> tuple[str, str]:
        return "analyses", self.name

    @property
    def family(self) -> Family:
        return self.analysis.family or ("binomial" if self.measure.measure.binary else "gaussian")

    def error(self, key: str, message: str) -> None:
        self.sound = False
        self.design.file.error((*self.key, *filter(None, [key])), message)

    def caution(self, message: str) -> None:
        self.cautions.append(message)
        self.design.file.warn(self.key, message)

    def typed_formula(self, key: str = "formula", like: Formula | None = None) -> Formula | None:
        if not (text := getattr(self.analysis, key)):
            self.error("", '"formula" is missing. Add one, such as value ~ A + (1 | item).')
            return None
        try:
            formula = parse_formula(text, like)
        except FormulaError as error:
            self.error(key, f"{error}.")
            return None
        has_lag = any(lagged(column)[1] for column in formula.columns)
        if self.analysis.measure and (formula.response.column != "value" or has_lag):
            self.error(
                key,
                'the left side must be "value", or a function such as log(value), and there can be '
                'no lag(). To predict a column from measures, remove "measure".',
            )
            return None
        # The item column's own name will do for "item".
        item, factors = fold(":".join(self.design.file.study.columns.item)), self.design.factors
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
            weights = {
                name: self._weights(name, own, entry.compare)
                for name, own in (entry.weights if entry.compare in self.levels else {}).items()
            }
            planned.append(
                Comparison(
                    compare=entry.compare, within=within, weights=weights, adjust=entry.adjust
                )
            )
        return planned

    def _weights(self, name: str, given: Weights, factor: str) -> dict[str, float]:
        levels = self.levels[factor]
        weights, order = dict.fromkeys(levels, 0.0), f"{factor} has {', '.join(levels)} here"
        if isinstance(given, list) and len(given) != len(levels):
            self.error(
                "comparisons", f"{name} has {len(given)} weights, and {order}. Give one each."
            )
            return weights
        named = dict(zip(levels, given, strict=True)) if isinstance(given, list) else given
        found = {match_level(text, levels) or text: weight for text, weight in named.items()}
        if unknown := [text for text in found if text not in levels]:
            self.error(
                "comparisons", f'{name} weighs "{unknown[0]}". {suggest(unknown[0], levels)}'
            )
        elif len(found) < len(named):
            self.error("comparisons", f"{name} names a level twice. Keep one.")
        elif not any(found.values()):
            self.error(
                "comparisons", f"all the weights of {name} are 0. Set levels against others."
            )
        elif abs(total := sum(found.values())) > 1e-9 * max(found.values()):
            advice = "Make them sum to 0; a third can be written 1/3."
            self.error("comparisons", f"the weights of {name} sum to {total:.3g}. {advice}")
        return weights | found

    def limit(self, comparisons: Sequence[Comparison]) -> None:
        def size(column: str) -> int:
            return len(self.levels.get(column, ()))

        count = sum(
            (len(own.weights) or math.comb(size(own.compare), 2)) * math.prod(map(size, own.within))
            for own in comparisons
        )
        if count > MAX_COMPARISONS:
            self.error(
                "comparisons",
                f"it would make {count:,} comparisons, over the limit of {MAX_COMPARISONS:,}. List "
                'those that you need under "comparisons", or none with "comparisons: []".',
            )

    def warn_of_pooling(self, tested: Sequence[Sequence[str]], data: pd.DataFrame) -> None:
        """`tested` has the columns of each test."""
        for column in ("model", "epoch", "seed", *self.measure.scope.variants):
            told = self.numbers and numbered(data, self.numbers).nunique() == data[column].nunique()
            if column == "model" and told:
                continue
            if data[column].nunique() > 1 and any(column not in columns for columns in tested):
                self.caution(
                    f"It pools {data[column].nunique()} levels of {column}, so each sentence "
                    f"counts more than once. Put {column} in every test, or choose one with "
                    '"where".'
                )
