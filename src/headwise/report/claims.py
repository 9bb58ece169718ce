"""A fit's tests in sentences: one per effect."""

from dataclasses import dataclass, field

from headwise.report.numbers import test_statement
from headwise.selection import Where
from headwise.stats.coding import contrasts
from headwise.stats.results import Coefficient, Fit, Test


@dataclass
class Finding:
    title: str
    subject: str = ""
    effects: list[str] = field(default_factory=list)
    other: list[str] = field(default_factory=list)
    """Tests that were not significant."""
    doubts: list[str] = field(default_factory=list)

    def add(self, test: Test, text: str) -> None:
        (self.effects if test.significant else self.other).append(text)


def tell_fit(finding: Finding, fit: Fit, levels: Where, coding: str, quantity: str) -> None:
    terms = [test for test in fit.coefficients if test.term != "(Intercept)"]
    for test in terms or fit.coefficients:
        if test.estimate is not None:
            claim = _claim(test, levels, coding, quantity) if test.significant else _no_claim(test)
            finding.add(test, f"{claim} ({test_statement(test)}).")
    if any(test.estimate is not None for test in terms):
        return
    for contrast in fit.contrasts:
        if contrast.p is None:
            continue
        pair = f"{contrast.compare} = {' than for '.join(contrast.levels)}"
        within = f", within {contrast.within}" if contrast.within else ""
        direction = ("" if contrast.significant else "not significantly ") + _direction(contrast)
        numbers = test_statement(contrast, "difference")
        finding.add(contrast, f"{quantity} was {direction} for {pair}{within} ({numbers}).")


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
    return f"{_name(test)} was {verdict}" + (f": {test.meaning}" if partial else "")


def _name(test: Coefficient) -> str:
    term, meaning = test.term, test.meaning
    if term == "(Intercept)":
        return "The intercept"
    if " × " in meaning:
        return f"The {term} interaction"
    return f"The effect of {term}" if meaning and ":" not in term else f"The term {term}"
