"""The measures that do not come from heads, and any measure's mean in each cell."""

import pandas as pd

from headwise.measures.sources import Sources
from headwise.measures.surprisal import prediction_outcomes, region_surprisal
from headwise.selection import OUTCOME_LEVELS, Where, sort_by_levels


def measure_values(sources: Sources) -> pd.DataFrame:
    makers = {
        "surprisal": region_surprisal,
        "prediction": prediction_outcomes,
        "accuracy": _accuracy,
    }
    return makers[sources.measure["kind"]](sources)


def _accuracy(sources: Sources) -> pd.DataFrame:
    frame = pd.concat([frame for _, frame, _ in sources.runs()], ignore_index=True)
    chance = (frame["flags"] + " chance").str.strip()
    return frame.assign(
        flags=frame["flags"].mask(frame["epoch"] == 0, chance),
        value=(frame["outcome"] == "correct").astype(float),
    )


def cell_means(values: pd.DataFrame, levels: Where) -> pd.DataFrame:
    """Return n, the mean and its plain standard error, by model, epoch, seed and the factors."""
    runs = [name for name in ("model", "epoch", "seed") if name in levels]
    by = runs + [name for name in levels if name not in (*runs, *OUTCOME_LEVELS)]
    cells = values.groupby(by)["value"].agg(n="count", mean="mean", se="sem")
    return sort_by_levels(cells.reset_index(), by, levels)
