"""A fit's tests in sentences: one per effect."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from headwise.problems import counted
from headwise.report.numbers import (
    Table,
    by_item_statement,
    omnibus_statement,
    p_statement,
    test_statement,
)
from headwise.selection import Where
from headwise.stats.coding import contrasts
from headwise.stats.results import ALPHA, Coefficient, Contrast, Fit, Test

if TYPE_CHECKING:
    from headwise.analyses.base import Procedure

# With one of these, the by-item test stands beside the fit's own.
_DOUBTED = {
    *("no_slope", "differs_by_item", "paired_rows", "repeated_rows"),
    *("unidentifiable", "extreme_variance", "not_converged"),
}


@dataclass
class Finding:
    title: str
    subject: str = ""
    omnibus: list[str] = field(default_factory=list)
    effects: list[str] = field(default_factory=list)
    other: list[str] = field(default_factory=list)
    """Tests that were not significant."""
    doubts: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    def add(self, test: Test, text: str) -> None:
        (self.effects if test.significant else self.other).append(text)


@dataclass
class Telling:
    finding: Finding
    fit: Fit
    procedure: Procedure[Any]
    quantity: str
    slopes: Mapping[str, str] = field(default_factory=dict)
    """Terms in a plainer unit than their estimates have."""

    def tell(self) -> None:
        terms = [test for test in self.fit.coefficients if test.term != "(Intercept)"]
        at_mean = {test.term: test for test in self.fit.at_mean}
        tests = [at_mean.get(own.term, own) for own in terms or self.fit.coefficients]
        tests = [test for test in tests if not test.is_mean]
        for whole in filter(_offered, self.fit.omnibus):
            verdict = "significant" if whole.significant else "not significant"
            name = (
                f"The {whole.term} interaction"
                if ":" in whole.term
                else f"The effect of {whole.term}"
            )
            text = f"{name} as a whole was {verdict} ({omnibus_statement(whole)})."
            self.finding.omnibus.append(text + self._beside(whole))
        for test in filter(_offered, tests):
            claim = self._claim(test) if test.significant else _no_claim(test)
            claim = (
                f"{claim.partition(': per unit')[0]}, at {self.slopes[test.term]}"
                if test.term in self.slopes
                else claim
            )
            self._add(test, f"{claim} ({test_statement(test)}).")
        if unseen := [test.term for test in tests if "not_testable" in test.flags]:
            self.finding.other.append(f"Not testable: {', '.join(unseen)}.")
        if means := [test.term for test in terms if test.is_mean]:
            self.finding.other.append(
                f"{counted(len(means), 'coefficient')} are means and not effects; see the table."
            )
        # Where coefficients tell of the effects, pairs of levels would only repeat them.
        pairs = not any(test.estimate is not None for test in tests if terms)
        for contrast in filter(_offered, self.fit.contrasts):
            if pairs or not contrast.levels:
                self._add(contrast, self._compared(contrast))

    def _add(self, test: Test, text: str) -> None:
        bound = self.procedure.equivalence
        if bound and test.equivalence_p is not None and not test.significant:
            shown = "lies" if test.equivalence_p < ALPHA else "cannot be shown to lie"
            text += (
                f" It {shown} within ±{bound:g} (equivalence {p_statement(test.equivalence_p)})."
            )
        self.finding.add(test, text + self._beside(test))

    def _beside(self, test: Test) -> str:
        doubted = test.by_item_p not in (None, test.p) and _DOUBTED & {*test.flags, *self.fit.flags}
        return f" {by_item_clause(test)}." if doubted else ""

    def _compared(self, test: Contrast) -> str:
        within = f", within {test.within}" if test.within else ""
        within += f", {test.note}" if test.note.startswith("at ") else ""
        numbers, hedge = (
            test_statement(test, "difference"),
            "not significantly " * (not test.significant),
        )
        if not test.levels:
            sign = "positive" if test.positive else "negative"
            name = f"The contrast {test.contrast} of {test.compare}"
            return f"{name} was {hedge}{sign}{within} ({numbers})."
        pair = f"{test.compare} = {' than for '.join(test.levels)}"
        return f"{self.quantity} was {hedge}{_direction(test)} for {pair}{within} ({numbers})."

    def _claim(self, test: Coefficient) -> str:
        return _claim(test, self.procedure.levels, self.procedure.coding, self.quantity)


def by_item_clause(test: Test) -> str:
    lead = f"By {test.by_item_unit}"
    if test.concludes_otherwise_by_item:
        holds = (test.deciding_by_item_p or 0) < ALPHA
        verdict = (
            ("of the other sign" if test.significant else "significant")
            if holds
            else "not significant"
        )
        lead = f"But by {test.by_item_unit} it is {verdict}"
    return f"{lead}: {by_item_statement(test)}"


def _offered(test: Test) -> bool:
    return test.statistic is not None and "one_answer" not in test.flags


def _direction(test: Test) -> str:
    return "higher" if test.positive else "lower"


def _claim(test: Coefficient, factors: Where, coding: str, quantity: str) -> str:
    difference, _, held = test.meaning.partition(", at ")
    held = f", at {held}" if held else ""
    for factor, levels in factors.items():
        if len(levels) == 2 and difference:
            (contrast,) = contrasts(levels, coding)
            first, second = levels[::-1] if coding == "treatment" else levels
            if (test.term, difference) == (factor + contrast.suffix, contrast.meaning):
                pair = f"{factor} = {first} than for {second}"
                return f"{quantity} was {_direction(test)} for {pair}{held}"
    sign = "positive" if test.positive else "negative"
    return f"{_name(test)} was {sign}" + (f": {test.meaning}" if test.meaning else "")


def _no_claim(test: Coefficient) -> str:
    """Where a term is not a plain average effect, a null result must say what it is."""
    verdict = "not tested" if test.p is None else "not significant"
    partial = "[" in test.term or ", at " in test.meaning
    return f"{_name(test)} was {verdict}" + (
        f": {test.meaning}" if partial and test.meaning else ""
    )


def _name(test: Coefficient) -> str:
    term, meaning = test.term, test.meaning
    if term == "(Intercept)":
        return "The intercept"
    if " × " in meaning:
        return f"The {term} interaction"
    return f"The effect of {term}" if meaning and ":" not in term else f"The term {term}"
