"""The designs that the by-item permutation test can handle."""

import pandas as pd

from headwise.formula import Formula
from headwise.selection import Where


def scan_obstacle(formula: Formula, levels: Where, data: pd.DataFrame) -> str:
    """Return why the test would be invalid for these rows, or nothing."""
    factors = formula.fixed_columns
    terms = {frozenset(term) for term in formula.fixed}
    if not factors or not formula.intercept or formula.response.function:
        return "it needs an untransformed value, an intercept and at least one factor"
    if others := [group for group in formula.groups if group != "item"]:
        return f"it treats items as the only random unit, and the formula also has {others[0]}"
    for factor in factors:
        if factor not in levels:
            return f"{factor} is a number, and it takes factors only"
        if len(levels[factor]) != 2:
            return f'{factor} has {len(levels[factor])} levels; choose two with "where"'
    if any(len(term) > 1 and term - {part} not in terms for term in terms for part in term):
        return "an interaction needs its lower-order terms; cross the factors with *"
    cells = data.drop_duplicates(["item", *factors]).groupby("item", sort=False).size()
    if len(short := cells[cells < 2 ** len(factors)]):
        return (
            f"every item needs all {2 ** len(factors)} cells of {' × '.join(factors)}, and item "
            f"{short.index[0]} has {short.iloc[0]}; a factor that varies between items cannot be "
            "permuted within them"
        )
    if len(cells) < 6:
        return f"with {len(cells)} items no result can reach p < .05; it needs six or more"
    return ""
