"""Set an analysis beside its alternatives, term by term."""

from collections.abc import Mapping
from typing import NamedTuple

from headwise.stats.results import Coefficient, Fit

_UNDECIDED = ("not in the model", "not estimable", "not testable")


class TermAcross(NamedTuple):
    term: str
    tests: dict[str, Coefficient | None]
    conclusions: dict[str, str]
    changed: list[str]
    """The alternatives whose conclusion is not the first analysis's."""


def conclusion(test: Coefficient | None) -> str:
    if test is None:
        return "not in the model"
    if {"not_testable", "one_answer"} & set(test.flags):
        return "not testable"
    if test.p is None:
        return "not estimable"
    if not test.significant:
        return "not significant"
    return "positive" if test.positive else "negative"


def compare_alternatives(fits: Mapping[str, Fit]) -> list[TermAcross]:
    """Return each term of the first analysis, with its test and conclusion in every one."""
    first, rows = next(iter(fits)), []
    for main in fits[first].coefficients:
        if main.term == "(Intercept)" or main.is_mean:
            continue
        tests = {name: fit.term(main.term) for name, fit in fits.items()}
        conclusions = {
            name: conclusion(test) if fits[name].status == "ok" else "not estimable"
            for name, test in tests.items()
        }
        decided = {n: c for n, c in conclusions.items() if c not in _UNDECIDED}
        own = decided.get(first)
        changed = [name for name, found in decided.items() if own and found != own]
        rows.append(TermAcross(main.term, tests, conclusions, changed))
    return rows
