"""Test each classifier's accuracy against chance, and against each shortcut."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from headwise.plan.plan import Plan
from headwise.tables import read_parquet

CHANCE = "Chance"
COLUMNS = [
    *("measure", "model", "epoch", "seed", "against", "n", "accuracy", "baseline"),
    *("test", "p", "flags"),
]


def accuracy_tests(plan: Plan, folder: Path) -> pd.DataFrame:
    names = [name for name, own in plan.measures.items() if own.measure.is_accuracy]
    if not names or not plan.training:
        return pd.DataFrame(columns=COLUMNS)
    chance = 1 / len(plan.training.recipe.classes)
    shortcuts = read_parquet(folder / "shortcuts.parquet").groupby("shortcut", sort=False)
    baselines = {str(name): own.set_index("row")["value"] for name, own in shortcuts}
    found = []
    for name in names:
        values = read_parquet(folder / "measures" / f"{name}.parquet")
        for run, own in values.groupby(["model", "epoch", "seed"], sort=False):
            flags = {"chance", "one_answer"} & set(" ".join(own["flags"].unique()).split())
            right = {key: own["row"].map(scores) for key, scores in baselines.items()}
            for against, baseline in {CHANCE: pd.Series(chance, own.index), **right}.items():
                test, p = against_baseline(own, baseline, against == CHANCE)
                means = own["value"].mean(), baseline.mean()
                found.append((name, *run, against, len(own), *means, test, p, " ".join(flags)))
    return pd.DataFrame(found, columns=COLUMNS)


def against_baseline(rows: pd.DataFrame, baseline: pd.Series, is_chance: bool) -> tuple[str, float]:
    gains = (rows["value"] - baseline).groupby(rows["item"]).sum()
    if len(gains) == len(rows) and is_chance:
        return "binomial", _binomial(int(rows["value"].sum()), len(rows), baseline.iloc[0])
    # An item's sentences are right or wrong together, so they count as one.
    if len(gains) < len(rows) and gains.std() > 1e-9:
        t = gains.mean() / (gains.std() / np.sqrt(len(gains)))
        return "t by item", float(2 * special.stdtr(len(gains) - 1, -abs(t)))
    name = "McNemar, exact" if len(gains) == len(rows) else "sign test by item"
    return name, _binomial(int((gains > 1e-9).sum()), int((gains.abs() > 1e-9).sum()), 0.5)


def _binomial(successes: int, trials: int, rate: float) -> float:
    from scipy.stats import binomtest  # it takes a second to load, and few studies need it

    return float(binomtest(successes, trials, rate).pvalue) if trials else 1.0
