"""The dumps: what the forward passes returned, under the keys of their requests."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from headwise.files import Json


def attention_dump(
    batches: Iterable[tuple[list[str], np.ndarray]], model: Json
) -> Iterator[pa.Table]:
    shape = {name: str(model[name]) for name in ("layers", "heads")}
    for keys, values in batches:
        attention = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        yield pa.table({"key": keys, "attention": attention}, metadata=shape)


def surprisal_dump(requests: Sequence[Json], bits: Sequence[np.ndarray]) -> pa.Table:
    return pa.table({"key": [request["key"] for request in requests], "bits": list(bits)})


def read_dump(folder: Path, name: str) -> pa.Table:
    return pq.read_table(folder / "dumps" / f"{name}.parquet")


def attention_by_key(dump: pa.Table) -> tuple[pd.Index, np.ndarray]:
    """Return the keys, and an array of request × layer × head."""
    shape = [int(dump.schema.metadata[name]) for name in (b"layers", b"heads")]
    values = dump["attention"].combine_chunks().flatten().to_numpy().reshape(-1, *shape)
    return pd.Index(dump["key"].to_pylist()), values
