"""What a measure is made from: its rows, its links to the dumps, and any predictions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from headwise.files import Json
from headwise.measures.dumps import read_dump
from headwise.selection import OUTCOME_LEVELS, select
from headwise.tables import read_parquet


@dataclass
class Sources:
    measure: Json
    rows: pd.DataFrame
    links: pd.DataFrame
    predictions: pd.DataFrame | None
    read_dump: Callable[[str], pa.Table]

    def dump(self, run: Json) -> pa.Table:
        return pa.concat_tables([self.read_dump(name) for name in run["dumps"]])

    def runs(self) -> Iterator[tuple[Json, pd.DataFrame, pd.DataFrame]]:
        """Yield each model and epoch, its rows of the result, and their links in the same order."""
        for run in self.measure["runs"]:
            links = self.links[self.links["model"] == run["model"]].set_index("row")
            frame = self.rows.assign(model=run["model"], epoch=run["epoch"])
            if self.predictions is not None:
                keys = ["row", "model", "epoch", "seed"]
                outcomes = self.predictions[[*keys, *OUTCOME_LEVELS]]
                frame = frame.assign(seed=run["seed"]).merge(outcomes, on=keys, validate="1:1")
                frame = select(frame, self.measure["outcomes"])
            own = links.loc[frame["row"]]
            frame = frame.assign(flags=own["flags"].array).reset_index(drop=True)
            yield run, frame, own


def read_sources(measure: Json, files: Mapping[str, Any], folder: str) -> Sources:
    predictions = read_parquet(files["predictions"][0]) if files["predictions"] else None
    return Sources(
        measure,
        read_parquet(files["rows"]),
        read_parquet(files["links"]),
        predictions,
        lambda name: read_dump(Path(folder), name),
    )
