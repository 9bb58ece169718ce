"""Which random slopes a design can identify, and which of them a formula lacks."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice

import numpy as np
import pandas as pd

from headwise.formula import Formula, RandomEffect, Term, Variable
from headwise.selection import Where
from headwise.stats.design import INPUT, Group, nests, numbered, units_of

GROUPS_TRIED = 500


def term_name(term: Term) -> str:
    return ":".join(variable.render(str) for variable in term)


@dataclass
class Slopes:
    """Before training, `data` lacks the outcomes, and nothing is said of terms that hold one."""

    data: pd.DataFrame
    formula: Formula
    levels: Where
    controls: Collection[str] = ()
    """Columns whose own effects are not in question, and so need no slopes."""

    @cached_property
    def units(self) -> list[Group]:
        return units_of(self.data, self.formula)

    def varies(self, term: Term, group: Group) -> bool:
        """Whether some group's rows can tell the term from those of lower order."""
        columns = list(dict.fromkeys(variable.column for variable in term))
        if not set(columns) <= set(self.data):
            return False
        number = numbered(self.data, group)
        rows = self.data[self.data[columns].groupby(number).transform("nunique").gt(1).all(axis=1)]
        if len(columns) == 1 or rows.empty:
            return not rows.empty
        lower = [part for n in range(len(columns)) for part in combinations(columns, n)]
        for _, own in islice(rows[columns].groupby(number), GROUPS_TRIED):
            own = own.drop_duplicates()
            known = np.hstack([self._design(own, part) for part in lower])
            whole = np.hstack([known, self._design(own, tuple(columns))])
            if np.linalg.matrix_rank(whole) > np.linalg.matrix_rank(known):
                return True
        return False

    def _design(self, rows: pd.DataFrame, columns: tuple[str, ...]) -> np.ndarray:
        cell = numbered(rows, [name for name in columns if name in self.levels]).to_numpy()
        numbers = rows[[name for name in columns if name not in self.levels]].astype(float)
        scaled = ((numbers - numbers.mean()) / numbers.std()).prod(axis=1).to_numpy()
        return np.asarray(np.eye(cell.max() + 1)[cell] * scaled[:, None])

    def saturates(self, effect: RandomEffect) -> bool:
        """Whether it can give each distinct row any value, which leaves no residual to estimate."""
        columns = [variable.column for term in effect.slopes for variable in term]
        if not effect.slopes or not {*columns, *effect.group} <= set(self.data):
            return False

        def width(variable: Variable) -> int:
            own = self.levels.get(variable.column)
            return len(own) - 1 if own else variable.degree or 1

        level_each = any(len(term) == 1 and term[0].column in self.levels for term in effect.slopes)
        count = sum(math.prod(map(width, term)) for term in effect.slopes)
        rows = self.data[INPUT].groupby(numbered(self.data, effect.group)).nunique()
        return bool(rows.max() <= count + (effect.intercept or level_each))

    def constant(self, effect: RandomEffect) -> list[Term]:
        """Return its slopes that do not vary within its groups."""
        # Without an intercept, a factor gives each level its variance, which any design allows.
        known = set(self.data) if effect.intercept and set(effect.group) <= set(self.data) else ()
        terms = (term for term in effect.slopes if all(v.column in known for v in term))
        return [term for term in terms if not self.varies(term, effect.group)]

    def unidentifiable(self) -> list[str]:
        """Return a sentence on each random effect that no data of this design could estimate."""
        sentences = []
        for effect in self.formula.random:
            group, constant = ":".join(effect.group), self.constant(effect)
            if constant:
                names = ", ".join(map(term_name, constant))
                sentences.append(
                    f"The slope of {names} by {group} is unidentifiable: it does not vary within "
                    f"any {group}."
                )
            elif self.saturates(effect):
                sentences.append(
                    f"The slopes by {group} are unidentifiable: each {group} has no more distinct "
                    "rows than random effects, so they cannot be told from the residual."
                )
        return sentences

    def _fullest(self, group: Group) -> RandomEffect:
        asked = (t for t in self.formula.fixed if any(v.column not in self.controls for v in t))
        within = [term for term in asked if self.varies(term, group)]
        effect = RandomEffect(tuple(sorted(within, key=len)), True, group, correlated=False)
        while self.saturates(effect):
            effect = replace(effect, slopes=effect.slopes[:-1])
        return effect

    @cached_property
    def fullest(self) -> Formula:
        """The formula with every slope by its units that the design can identify."""
        numbers = {unit: numbered(self.data, unit) for unit in self.units}
        inputs = self.data[INPUT].groupby
        effects = [
            self._fullest(unit)
            for unit, number in numbers.items()
            if number.nunique() > 1 and inputs(number).nunique().max() > 1
        ]
        others = (
            RandomEffect((), True, effect.group, correlated=True)
            for effect in self.formula.random
            if not any(self._same(effect.group, unit) for unit in self.units)
        )
        return replace(self.formula, random=(*effects, *dict.fromkeys(others)))

    def _same(self, one: Group, other: Group) -> bool:
        if not {*one, *other} <= set(self.data):
            return False
        first, second = numbered(self.data, one), numbered(self.data, other)
        return nests(first, second) and nests(second, first)

    @cached_property
    def missing(self) -> dict[Group, list[Term]]:
        """For each unit, the fixed terms whose slope is identifiable and not in the formula."""

        def has(term: Term, unit: Group) -> bool:
            cells = (*unit, *(variable.column for variable in term))
            return any(
                (set(term) in map(set, effect.slopes) and self._same(effect.group, unit))
                or self._same(effect.group, cells)
                for effect in self.formula.random
            )

        lacking = {
            effect.group: [term for term in effect.slopes if not has(term, effect.group)]
            for effect in self.fullest.random
        }
        return {unit: terms for unit, terms in lacking.items() if terms}

    def misjudges(self, columns: frozenset[str]) -> bool:
        """Whether an effect of these columns is tested against the residual, where that holds the
        variance of missing slopes."""
        term = tuple(map(Variable, sorted(columns)))
        return bool(columns - set(self.controls)) and any(
            self.varies(term, unit)
            and not any(
                columns == {variable.column for variable in slope}
                and self._same(effect.group, unit)
                for effect in self.formula.random
                for slope in effect.slopes
            )
            for unit in self.missing
        )

    def describe_missing(self) -> list[str]:
        return [
            f"The formula has no slope by {':'.join(unit)} for {', '.join(map(term_name, terms))}, "
            f"so it assumes that every {':'.join(unit)} has the same effect, and p can be far too "
            "small."
            for unit, terms in self.missing.items()
        ]

    def advice(self, binomial: bool, ordinal: bool = False) -> str:
        if ordinal:
            return f"Use {self.fullest.render().replace('||', '|')}, or go by the by-item test."
        keys = '"simplify: true"' + ("" if binomial else ' and "errors: by_item"')
        return f"Use {self.fullest.render()}, with {keys}."
