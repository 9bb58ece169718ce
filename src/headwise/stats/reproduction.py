"""Set published results beside the obtained ones, each with a verdict."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal

import pandas as pd

from headwise.files import Json
from headwise.measures.describe import BINARY_KINDS
from headwise.selection import describe_cell, describe_where, select
from headwise.stats.alternatives import find_term
from headwise.stats.tables import ALPHA

COLUMNS = ["analysis", "term", "quantity", "published", "obtained", "verdict"]
AGREEING = ("match", "same sign", "same pattern")
DISAGREEING = ("differs", "opposite sign", "other pattern")
NOT_ESTIMABLE = "not estimable"
NOT_COMPARED = "not compared"

Row = tuple[str, str, str, str, str, str]


def reproduce(
    published: Json | None,
    fits: Mapping[str, Json],
    read_measure: Callable[[str], tuple[pd.DataFrame, str]],
) -> pd.DataFrame:
    """`read_measure` returns a measure's table, and its kind."""
    rows: list[Row] = []
    for result in published["results"] if published else []:
        exact = bool(published and published["compare"] == "values")
        if "analysis" in result:
            rows += _of_fit(result, fits[result["analysis"]], exact)
        else:
            rows += _of_measure(result, *read_measure(result["measure"]), exact)
    return pd.DataFrame(rows, columns=COLUMNS)


def judge(printed: str, obtained: float | None, exact: bool, signed: bool = True) -> str:
    """A value matches if it is within one unit of the last printed place."""
    if obtained is None:
        return NOT_ESTIMABLE
    published = Decimal(printed)
    if exact:
        unit = Decimal(1).scaleb(int(published.as_tuple().exponent))
        return "match" if abs(Decimal(obtained) - published) <= unit else "differs"
    if not signed:
        return NOT_COMPARED
    return "same sign" if published * Decimal(obtained) > 0 else "opposite sign"


def _shown(value: float | None) -> str:
    return "" if value is None else f"{value:.6g}"


def _of_fit(result: Json, fit: Json, exact: bool) -> Iterator[Row]:
    name, within = result["analysis"], result["within"]
    if "contrast" in result:
        term = " − ".join(result["contrast"]) + (f" | {describe_cell(within)}" if within else "")
        test = _find_contrast(fit, result)
    else:
        if within:
            fit = next(part for part in fit["follow_ups"] if part["within"] == within)
            name = f"{name}/{fit['folder']}"
        term = result["term"]
        # With a term dropped, the others are not the paper's terms any more.
        test = {} if "dropped_terms" in fit["flags"] else find_term(fit, term) or {}
    for quantity in ("estimate", "se", "statistic"):
        if quantity in result:
            value = test.get(quantity)
            verdict = judge(result[quantity], value, exact, signed=quantity != "se")
            yield name, term, quantity, result[quantity], _shown(value), verdict
    if "significant" in result:
        p = test.get("p_adjusted", test.get("p"))
        words = ("match", "differs") if exact else ("same pattern", "other pattern")
        verdict = NOT_ESTIMABLE if p is None else words[(p < ALPHA) != result["significant"]]
        claim = "< .05" if result["significant"] else "n.s."
        yield name, term, "p", claim, _shown(p), verdict


def _find_contrast(fit: Json, result: Json) -> Json:
    for test in fit["contrasts"]:
        if (test["compare"], test["cell"]) != (result["compare"], result["within"]):
            continue
        if test["levels"] == result["contrast"]:
            return test
        if test["levels"] == result["contrast"][::-1]:
            signed = ("estimate", "statistic")
            return test | {key: -test[key] for key in signed if test[key] is not None}
    return {}


def _of_measure(result: Json, values: pd.DataFrame, kind: str, exact: bool) -> Iterator[Row]:
    chosen = select(values, result["where"]).dropna(subset="value")
    binary = kind in BINARY_KINDS
    name, term = result["measure"], describe_where(result["where"])
    if "mean" in result:
        mean = chosen["value"].mean() * (100 if binary else 1) if len(chosen) else None
        verdict = judge(result["mean"], mean, exact, signed=kind == "preference")
        yield name, term, "mean (%)" if binary else "mean", result["mean"], _shown(mean), verdict
    if cell := result["lowest"]:
        means = chosen.groupby([chosen[column].astype(str) for column in cell])["value"].mean()
        tied = means[means == means.min()].index.to_frame().to_dict("records")
        verdict = "same pattern" if tied == [cell] else "other pattern"
        obtained = describe_cell(tied[0]) if len(tied) == 1 else f"{len(tied)} cells tie"
        yield (
            name,
            term,
            "lowest cell",
            describe_cell(cell),
            obtained,
            verdict if tied else NOT_ESTIMABLE,
        )
