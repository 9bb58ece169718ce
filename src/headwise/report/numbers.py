"""Numbers as a results section prints them."""

import math
from dataclasses import dataclass, field

from headwise.stats.results import Contrast, Omnibus, Test

BLANK = "–"


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]
    numeric: range
    """The columns that are aligned to the right."""
    caption: str = ""
    strong: set[int] = field(default_factory=set)


def number(value: float | None, places: int = 2) -> str:
    if value is None or not math.isfinite(value):
        return BLANK
    text = f"{value:.{places}f}"
    return text.replace("-", "−" if float(text) else "")


def places_for(se: float | None) -> int:
    """Show three significant digits of the standard error."""
    if not se or not math.isfinite(se):
        return 3
    return min(max(2 - math.floor(math.log10(se)), 2), 8)


def p_value(p: float | None) -> str:
    if p is None:
        return BLANK
    if p < 0.001:
        return "< .001"
    # Rounding must not carry a value onto the threshold.
    places = 4 if f"{p:.3f}" == "0.050" else 3
    return "> .999" if p > 0.999 else f"{p:.{places}f}".removeprefix("0")


def p_statement(p: float | None) -> str:
    text = p_value(p)
    return f"p {text}" if text[0] in "<>" else f"p = {text}"


def degrees(df: float | None) -> str:
    return number(df, 1).removesuffix(".0")


def verdict_statement(test: Test, sign: int = 1) -> str:
    """Return "t(161) = 12.29, p < .001". `sign` is −1 where a sentence turns the difference."""
    statistic = number(sign * (test.statistic or 0))
    if test.p is None:
        return f"t = {statistic}"
    name = "z" if test.df is None else f"t({degrees(test.df)})"
    return f"{name} = {statistic}, {_deciding(test, test.deciding_p)}"


def omnibus_statement(test: Omnibus) -> str:
    if test.df is None:
        chi = number((test.statistic or 0) * test.df_effect)
        return f"χ²({test.df_effect}) = {chi}, {p_statement(test.p)}"
    f = f"F({test.df_effect}, {degrees(test.df)})"
    return f"{f} = {number(test.statistic)}, {p_statement(test.p)}"


def by_item_statement(test: Test) -> str:
    """Return "|t|(23) = 1.70, p = .103"."""
    df = degrees(test.by_item_df)
    # The sign of t would depend on which way the sentence puts the difference.
    name = f"F({test.df_effect}, {df})" if isinstance(test, Omnibus) else f"|t|({df})"
    size = number(abs(test.by_item_statistic or 0))
    return f"{name} = {size}, {_deciding(test, test.deciding_by_item_p)}"


def _deciding(test: Test, p: float | None) -> str:
    adjusted = {"holm": "Holm ", "none": "unadjusted "}
    return (adjusted[test.adjust] if isinstance(test, Contrast) else "") + p_statement(p)
