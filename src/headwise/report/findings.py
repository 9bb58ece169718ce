"""The findings in sentences: one per effect, filled from the run."""

from dataclasses import dataclass, field

from headwise.files import Json
from headwise.formula import parse_formula
from headwise.measures.describe import phrase
from headwise.problems import counted
from headwise.report.numbers import number, p_statement, test_statement
from headwise.report.results import Results
from headwise.selection import describe_where
from headwise.stats.alternatives import alternative_sets, compare_alternatives
from headwise.stats.coding import contrasts
from headwise.stats.reproduction import AGREEING, DISAGREEING, NOT_ESTIMABLE
from headwise.stats.tables import ALPHA

_QUANTITY = {
    "attention": "Attention",
    "preference": "The preference",
    "surprisal": "Surprisal",
    "accuracy": "Accuracy",
    "prediction": "The pass rate",
}
_DOUBTS = {
    "not_converged": "The fit did not converge; do not rely on it.",
    "dropped_terms": "Some terms are not estimable, and the others assume that they are zero.",
    "separation": "Some cells are all right or all wrong, so tests that need them are withheld.",
    "uniform_cells": "Some cells are all right or all wrong, where a t test is only a rough guide.",
    "singular": "The fit is singular.",
}


@dataclass
class Finding:
    title: str
    subject: str = ""
    effects: list[str] = field(default_factory=list)
    other: list[str] = field(default_factory=list)
    """Tests that were not significant."""
    doubts: list[str] = field(default_factory=list)


def findings(results: Results, section: str | None) -> list[Finding]:
    analyses = results.plan["analyses"]
    own = [name for name, analysis in analyses.items() if analysis["section"] == section]
    # An alternative is told through its comparison, which shows each of its terms.
    sets = {names[1]: (main, names) for main, names in alternative_sets(analyses).items()}
    return [
        _survival(*sets[name], results) if name in sets else _finding(results, name)
        for name in own
        if name in sets or not analyses[name]["alternative_to"]
    ]


def _finding(results: Results, name: str) -> Finding:
    analysis, fit = results.plan["analyses"][name], results.fits[name]
    measure, kind = results.plan["measures"][analysis["measure"]], results.kind(name)
    where = {"model": measure["levels"]["model"]} | analysis["where"]
    subject = f"{phrase(measure['described'], with_head=kind != 'scan')}; {describe_where(where)}"
    finding = Finding(analysis["title"] or name, subject)
    finding.doubts = _doubts(results, name)
    if fit["status"] != "ok":
        return finding
    if kind == "scan":
        _tell_scan(finding, fit)
    else:
        quantity, scale = (
            _QUANTITY[measure["kind"]],
            parse_formula(fit["formula"]).response.function,
        )
        _tell_fit(finding, fit, analysis["settings"], quantity + (f" ({scale})" if scale else ""))
        if scale := "log-odds" if "logistic" in fit["method"] else scale:
            finding.subject += f"; estimates are on the {scale} scale"
    return finding


def _doubts(results: Results, name: str) -> list[str]:
    fit = results.fits[name]
    lead = {"failed": "This analysis failed.", "not_estimable": "Not estimable."}.get(fit["status"])
    return [
        *([f"{lead} {fit['reason']}"] if lead else []),
        *(text for flag, text in _DOUBTS.items() if flag in fit.get("flags", [])),
        *results.plan["analyses"][name]["settings"]["cautions"],
    ]


def _tell_fit(finding: Finding, fit: Json, settings: Json, quantity: str) -> None:
    terms = [test for test in fit["coefficients"] if test["term"] != "(Intercept)"]
    for test in terms or fit["coefficients"]:
        if test["estimate"] is None:
            continue
        significant = test["p"] is not None and test["p"] < ALPHA
        claim = _claim(test, settings, quantity) if significant else _no_claim(test)
        (finding.effects if significant else finding.other).append(
            f"{claim} ({test_statement(test)})."
        )
    if any(test["estimate"] is not None for test in terms):
        return
    for test in fit["contrasts"]:
        first, second = test["levels"]
        pair = f"{test['compare']} = {first} than for {second}"
        within = f", within {test['within']}" if test["within"] else ""
        if test["p"] is None:
            continue
        significant = test["p_adjusted"] < ALPHA
        direction = ("" if significant else "not significantly ") + _direction(test)
        (finding.effects if significant else finding.other).append(
            f"{quantity} was {direction} for {pair}{within} ({test_statement(test, 'difference')})."
        )


def _direction(test: Json) -> str:
    return "higher" if test["estimate"] > 0 else "lower"


def _claim(test: Json, settings: Json, quantity: str) -> str:
    term, coding = test["term"], settings["coding"]
    difference, _, held = test["meaning"].partition(", at ")
    held = f", at {held}" if held else ""
    for factor, levels in settings["levels"].items():
        if len(levels) == 2 and difference:
            (contrast,) = contrasts(levels, coding)
            first, second = levels[::-1] if coding == "treatment" else levels
            if (term, difference) == (factor + contrast.suffix, contrast.meaning):
                pair = f"{factor} = {first} than for {second}"
                return f"{quantity} was {_direction(test)} for {pair}{held}"
    sign = "positive" if test["estimate"] > 0 else "negative"
    return f"{_name(test)} was {sign}" + (f": {test['meaning']}" if test["meaning"] else "")


def _no_claim(test: Json) -> str:
    """Where a term is not a plain average effect, a null result must say what it is."""
    verdict = "not tested" if test["p"] is None else "not significant"
    partial = "[" in test["term"] or ", at " in test["meaning"]
    return f"{_name(test)} was {verdict}" + (f": {test['meaning']}" if partial else "")


def _name(test: Json) -> str:
    term, meaning = test["term"], test["meaning"]
    if term == "(Intercept)":
        return "The intercept"
    if " × " in meaning:
        return f"The {term} interaction"
    return f"The effect of {term}" if meaning and ":" not in term else f"The term {term}"


def _tell_scan(finding: Finding, scan: Json) -> None:
    for term in scan["terms"]:
        best, count = term["strongest"], len(term["surviving"])
        if not best:
            finding.other.append(f"{term['term']}: no head varies with it.")
            continue
        text = (
            f"{term['term']}: {count or 'none'} of {scan['heads']} heads after correction; the "
            f"strongest is {best['head']} (t({scan['items'] - 1}) = {number(best['statistic'])}, "
            f"corrected {p_statement(best['p_corrected'])})."
        )
        (finding.effects if count else finding.other).append(text)


def _survival(main: str, names: list[str], results: Results) -> Finding:
    fits = results.fits
    finding = Finding(f"Does {main} survive?", f"set beside {', '.join(names[1:])}")
    stable = []
    for term in compare_alternatives(names, fits):
        conclusions = term["conclusions"]

        def told(name: str, term: Json = term) -> str:
            return (
                f"{term['conclusions'][name]} in {name} ({p_statement(term['tests'][name]['p'])})"
            )

        if term["changed"]:
            others = " and ".join(map(told, term["changed"]))
            finding.effects.append(f"{term['term']} changes: it is {told(main)}, but {others}.")
        elif len(set(conclusions.values())) == 1:
            stable.append(f"{term['term']} ({conclusions[main]})")
        else:
            states = ", ".join(f"{found} in {name}" for name, found in conclusions.items())
            finding.other.append(f"{term['term']} is {states}.")
    if stable:
        finding.other.insert(0, f"The conclusion is the same throughout for {', '.join(stable)}.")
    finding.doubts = [f"{name}: {doubt}" for name in names for doubt in _doubts(results, name)]
    return finding


def reproduction_sentence(results: Results) -> str:
    if not (published := results.plan["published"]):
        return ""
    verdicts = results.reproduction["verdict"]
    agree, differ = int(verdicts.isin(AGREEING).sum()), int(verdicts.isin(DISAGREEING).sum())
    how = "match" if published["compare"] == "values" else "agree in sign or pattern"
    text = f"Beside {published['source']}: {agree} of {counted(agree + differ, 'comparison')} {how}"
    untested = int((verdicts == NOT_ESTIMABLE).sum())
    return text + (f"; {untested} more could not be estimated." if untested else ".")
