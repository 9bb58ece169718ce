"""Set an analysis beside its alternatives, term by term."""

from collections.abc import Mapping

from headwise.files import Json
from headwise.stats.tables import ALPHA


def alternative_sets(analyses: Mapping[str, Json]) -> dict[str, list[str]]:
    """Return, for each analysis that has alternatives, itself and then them."""
    sets: dict[str, list[str]] = {}
    for name, analysis in analyses.items():
        if main := analysis["alternative_to"]:
            sets.setdefault(main, [main]).append(name)
    return sets


def find_term(fit: Json, term: str) -> Json | None:
    """A:B and B:A are one term."""
    parts = sorted(term.split(":"))
    return next((t for t in fit["coefficients"] if sorted(t["term"].split(":")) == parts), None)


def conclusion(test: Json | None) -> str:
    if test is None:
        return "not in the model"
    if test["p"] is None:
        return "not estimable"
    if test["p"] >= ALPHA:
        return "not significant"
    return "positive" if test["estimate"] > 0 else "negative"


def compare_alternatives(names: list[str], fits: Mapping[str, Json]) -> list[Json]:
    """Return each term of the first analysis, with its test and conclusion in every one."""
    rows = []
    for main in fits[names[0]]["coefficients"]:
        if main["term"] == "(Intercept)":
            continue
        tests = {name: find_term(fits[name], main["term"]) for name in names}
        conclusions = {
            name: conclusion(test) if fits[name]["status"] == "ok" else "not estimable"
            for name, test in tests.items()
        }
        decided = {n: c for n, c in conclusions.items() if c not in _UNDECIDED}
        own = decided.get(names[0])
        changed = [name for name, found in decided.items() if own and found != own]
        rows.append(
            {"term": main["term"], "tests": tests, "conclusions": conclusions, "changed": changed}
        )
    return rows


_UNDECIDED = ("not in the model", "not estimable")
