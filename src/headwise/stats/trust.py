"""Flag the tests that are not to be trusted, and say why."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING

from headwise.problems import counted
from headwise.selection import OUTCOME_LEVELS, Where, describe_cell, select
from headwise.stats.coding import Named
from headwise.stats.design import INPUT, nests, repeated
from headwise.stats.fit import Fitting
from headwise.stats.results import Coefficient, Contrast, Fit, Omnibus
from headwise.stats.slopes import Slopes, term_name

if TYPE_CHECKING:
    from headwise.analyses.regression import Regression

# At this ratio of standard errors, a 5% test rejects 12% of true nulls.
NOTABLE_RATIO = 1.25
NAMED = 6
_RUN = ["model", "epoch", "seed"]

AnyTest = Coefficient | Omnibus | Contrast


def describe_repeats(count: int, rows: int) -> str:
    return (
        f"In {count:,} of its {rows:,} rows the model sees the same as in an earlier row of that "
        "cell, and counting them again makes standard errors too small."
    )


def judge_regression(
    fitting: Fitting, asked: Regression, levels: Where, named: Mapping[str, Named]
) -> None:
    fit, typed = fitting.fit, Slopes(fitting.data, fitting.formula, levels)
    slopes = Slopes(fitting.data, fitting.formula.without(*fitting.inert), levels, asked.controls)
    columns = {name: set(own.contrasted) for name, own in named.items()}
    for own in named.values():
        columns.setdefault(term_name(own.term), set(own.contrasted))
    tests = [(test, _columns(test, columns)) for test in _tests(fit)]
    faults = [] if asked.simplify else typed.unidentifiable()
    fit.flags += ["unidentifiable"] * bool(faults)
    if not asked.by_item:
        doubted = cache(slopes.misjudges)
        for test, contrasted in tests:
            if test.p is not None and doubted(frozenset(contrasted)):
                test.flags.append("no_slope")
        faults += slopes.describe_missing()
    faults += _flag_repeats(fitting, asked.by_item)
    faults += _flag_differences(fitting)
    if faults:
        fitting.doubt(" ".join([*faults, slopes.advice(fitting.binary, asked.family == "ordinal")]))
    _flag_one_answer(fitting, asked.of_classifier, tests)


def judge_welch(fitting: Fitting, of_classifier: bool) -> None:
    tests: list[tuple[AnyTest, set[str]]] = [(own, {own.compare}) for own in fitting.fit.contrasts]
    for test, _ in tests:
        test.flags += ["paired_rows"] * (test.by_item_p is not None)
    if faults := _flag_repeats(fitting, by_item=False) + _flag_differences(fitting):
        fitting.doubt(" ".join(faults))
    _flag_one_answer(fitting, of_classifier, tests)


def _tests(fit: Fit) -> Iterator[AnyTest]:
    yield from (test for test in fit.coefficients if test.term != "(Intercept)")
    yield from fit.at_mean
    yield from fit.omnibus
    yield from fit.contrasts


def _columns(test: AnyTest, columns: Mapping[str, set[str]]) -> set[str]:
    if isinstance(test, Contrast):
        return {test.compare}
    alike = (own for name, own in columns.items() if _parts(name) == _parts(test.term))
    return next(alike, set())


def _parts(name: str) -> list[str]:
    return sorted(name.split(":"))


def _flag_repeats(fitting: Fitting, by_item: bool) -> list[str]:
    data, formula = fitting.data, fitting.formula.without(*fitting.inert)
    # The by-item test counts an input once, as long as it stays within one unit.
    if by_item and nests(next(iter(fitting.units.values())).loc[data.index], data[INPUT]):
        return []
    if count := int(repeated(data, formula).sum()):
        fitting.fit.flags.append("repeated_rows")
    return [describe_repeats(count, len(data))] if count else []


def _flag_differences(fitting: Fitting) -> list[str]:
    """Flag each test that the by-item test does not bear out."""
    fit = fitting.fit
    for test in [*fit.coefficients, *fit.at_mean, *fit.omnibus, *fit.contrasts]:
        # A logistic mixed model's estimates are of another scale than the by-item test's.
        ratio = (test.by_item_se or 0) / test.se if test.se and not fit.logistic else 0
        if test.concludes_otherwise_by_item or ratio > NOTABLE_RATIO:
            test.flags.append("differs_by_item")
    otherwise = [test for test in _tests(fit) if test.concludes_otherwise_by_item]
    names = list(dict.fromkeys(own.term for own in otherwise if not isinstance(own, Contrast)))
    if count := sum(isinstance(test, Contrast) for test in otherwise):
        names.append(counted(count, "comparison"))
    return [f"The by-item test concludes otherwise for {', '.join(names)}."] if names else []


def _flag_one_answer(
    fitting: Fitting, of_classifier: bool, tests: list[tuple[AnyTest, set[str]]]
) -> None:
    if "flags" not in fitting.data:
        return
    runs = fitting.data[fitting.data["flags"].str.contains("one_answer")].filter(_RUN)
    runs, resting = runs.drop_duplicates().astype(str), []
    for test, columns in tests:
        cell = test.cell if isinstance(test, Contrast) else {}
        # That one run is more accurate than another is true, however it comes about.
        labelled = (
            {*columns, *cell} - set(_RUN)
            if of_classifier
            else {*columns, *cell} & set(OUTCOME_LEVELS)
        )
        if labelled and len(select(runs, {name: [cell[name]] for name in runs if name in cell})):
            resting.append(test)
    for test in resting:
        test.flags.append("one_answer")
    if resting or (of_classifier and len(runs)):
        names = [describe_cell(dict(run)) for _, run in runs.iterrows()]
        named = "; ".join(names[:NAMED]) + "; …" * (len(names) > NAMED)
        fitting.doubt(
            f"The classifier gives one answer to nearly every sentence ({named}). Whether it is "
            "right then depends on the label alone, so any test that rests on that is flagged in "
            "the tables, and is no finding."
        )
