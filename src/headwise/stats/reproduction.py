"""Set published results beside the obtained ones, each with a verdict."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path

import pandas as pd

from headwise.measures.base import Measure
from headwise.plan.plan import Plan
from headwise.selection import describe_cell, describe_where, select
from headwise.stats.human_results import HumanResult
from headwise.stats.results import Comparison, Fit, Result, Test
from headwise.study.schema import PublishedResult
from headwise.tables import read_parquet

COLUMNS = ["analysis", "term", "quantity", "published", "obtained", "verdict"]
AGREEING = ("match", "same sign", "same pattern")
DISAGREEING = ("differs", "opposite sign", "other pattern")
NOT_ESTIMABLE = "not estimable"
NOT_COMPARED = "not compared"

Row = tuple[str, str, str, str, str, str]


def reproduce(plan: Plan, found: Mapping[str, Result], folder: Path) -> pd.DataFrame:
    rows: list[Row] = []
    for result in plan.published.results if plan.published else []:
        exact = bool(plan.published and plan.published.compare == "values")
        if name := result.analysis:
            fit, within = found[name], dict(result.within)
            if isinstance(fit, HumanResult):
                model = within.pop("model", next(iter(fit.by_model)))
                name += f" ({model})" * bool(model)
                if result.gain:
                    gain = next((own.delta_loglik for own in fit.gains if own.model == model), None)
                    verdict = judge(result.gain, gain, exact)
                    rows.append((name, "", "gain", result.gain, _shown(gain), verdict))
                    continue
                fit = fit.by_model[model]
            procedure = plan.analyses[result.analysis].procedure
            family = procedure.comparison_with(result.contrast or [], within)
            own = result.model_copy(update={"within": within})
            rows += _of_fit(own, name, fit.fits()[""], family, exact)
        elif name := result.measure:
            values = read_parquet(folder / "measures" / f"{name}.parquet")
            rows += _of_measure(result, name, values, plan.measures[name].measure, exact)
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


def _of_fit(
    result: PublishedResult, name: str, fit: Fit, family: Comparison | None, exact: bool
) -> Iterator[Row]:
    within = result.within
    if result.contrast and family:
        term = " − ".join(result.contrast) + (f" | {describe_cell(within)}" if within else "")
        test = _find_contrast(fit, family, result.contrast, within)
    else:
        if within:
            fit = next(part for part in fit.follow_ups if part.within == within)
            name = f"{name}/{fit.folder}"
        term = str(result.term)
        # With a term dropped, the others are not the paper's terms any more.
        test = None if "dropped_terms" in fit.flags else fit.term(term)
    for quantity, printed, value in (
        ("estimate", result.estimate, test.estimate if test else None),
        ("se", result.se, test.se if test else None),
        ("statistic", result.statistic, test.statistic if test else None),
    ):
        if printed is not None:
            # An estimate and its statistic have one sign, which must not count twice.
            signed = quantity == ("statistic" if result.estimate is None else "estimate")
            yield name, term, quantity, printed, _shown(value), judge(printed, value, exact, signed)
    if result.sign:
        value = test.estimate if test else None
        verdict = judge("1" if result.sign == "positive" else "-1", value, exact=False)
        yield name, term, "sign", result.sign, _shown(value), verdict
    if result.significant is not None:
        p = test.deciding_p if test else None
        words = ("match", "differs") if exact else ("same pattern", "other pattern")
        differs = test is None or test.significant != result.significant
        claim = "< .05" if result.significant else "n.s."
        yield name, term, "p", claim, _shown(p), NOT_ESTIMABLE if p is None else words[differs]


def _find_contrast(
    fit: Fit, family: Comparison, levels: list[str], within: dict[str, str]
) -> Test | None:
    for test in fit.contrasts:
        if (test.compare, test.cell) != (family.compare, within):
            continue
        if test.levels == levels:
            return test
        if test.levels == levels[::-1]:
            turned = test.model_copy()
            turned.estimate = test.estimate and -test.estimate
            turned.statistic = test.statistic and -test.statistic
            return turned
    return None


def _of_measure(
    result: PublishedResult, name: str, values: pd.DataFrame, measure: Measure, exact: bool
) -> Iterator[Row]:
    chosen, term = select(values, result.where).dropna(subset="value"), describe_where(result.where)
    if result.mean is not None:
        mean = chosen["value"].mean() * (100 if measure.binary else 1) if len(chosen) else None
        verdict = judge(result.mean, mean, exact, measure.signed)
        quantity = "mean (%)" if measure.binary else "mean"
        yield name, term, quantity, result.mean, _shown(mean), verdict
    if cell := result.lowest:
        means = chosen.groupby([chosen[column].astype(str) for column in cell])["value"].mean()
        lowest = means[means == means.min()].index.to_frame().to_numpy()
        tied = [dict(zip(cell, levels, strict=True)) for levels in lowest]
        verdict = "same pattern" if tied == [cell] else "other pattern"
        obtained = describe_cell(tied[0]) if len(tied) == 1 else f"{len(tied)} cells tie"
        verdict = verdict if tied else NOT_ESTIMABLE
        yield name, term, "lowest cell", describe_cell(cell), obtained, verdict
