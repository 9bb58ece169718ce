"""Attention and preference at every head: the table, and ways to read it back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from headwise.files import PathLike
from headwise.measures.dumps import attention_by_key
from headwise.measures.sources import Sources
from headwise.selection import parse_head

ROWS_PER_PART = 2000
_ARRAYS = ("value", "to_first", "to_second")


@dataclass
class HeadBlock:
    """Some observations of one model, with arrays of observation × layer × head."""

    frame: pd.DataFrame
    arrays: dict[str, np.ndarray]


def preference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From −100 (all to the second region) to 100; missing where neither gets any attention."""
    with np.errstate(invalid="ignore"):
        return 100 * (first - second) / (first + second)


def head_tables(sources: Sources) -> Iterator[pa.Table]:
    """Yield the long table in parts, each of one model and whole observations."""
    for run, frame, links in sources.runs():
        keys, values = attention_by_key(sources.dump(run))
        _, layers, heads = values.shape
        positions = pd.Series(range(len(keys)), index=keys)
        described = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
        for start in range(0, max(len(frame), 1), ROWS_PER_PART):
            linked = links["keys"].iloc[start : start + ROWS_PER_PART]
            first, last = (
                values[positions.loc[[own[end] for own in linked]].to_numpy()].astype(float)
                for end in (0, -1)
            )
            arrays = {"value": first}
            if sources.measure["kind"] == "preference":
                arrays = dict(zip(_ARRAYS, (preference(first, last), first, last), strict=True))
            observation, layer, head = np.indices((len(linked), layers, heads)).reshape(3, -1)
            table = described.take(start + observation)
            for name, column in {"layer": layer + 1, "head": head + 1, **arrays}.items():
                table = table.append_column(name, pa.array(column.ravel()))
            yield table


def read_heads(path: PathLike) -> Iterator[HeadBlock]:
    file = pq.ParquetFile(path)
    return (head_block(file.read_row_group(part)) for part in range(file.num_row_groups))


def head_block(table: pa.Table) -> HeadBlock:
    layers, heads = (int(table[name].to_numpy().max(initial=1)) for name in ("layer", "head"))
    names = [name for name in _ARRAYS if name in table.column_names]
    firsts = np.arange(0, len(table), layers * heads)
    frame = table.drop_columns(["layer", "head", *names]).take(firsts).to_pandas()
    return HeadBlock(frame, {n: table[n].to_numpy().reshape(-1, layers, heads) for n in names})


def value_at_head(blocks: Iterable[HeadBlock], head: str) -> pd.DataFrame:
    """`head` is "layer-head" or "mean". A mean preference is that of the mean attention."""
    chosen = parse_head(head)

    def picked(array: np.ndarray) -> np.ndarray:
        if chosen is None or not len(array):
            return array.mean(axis=(1, 2))
        layer, number = chosen
        return array[:, layer - 1, number - 1]

    parts = []
    for block in blocks:
        arrays = {name: picked(array) for name, array in block.arrays.items()}
        if "to_first" in arrays:
            arrays["value"] = preference(arrays["to_first"], arrays["to_second"])
        parts.append(block.frame.assign(value=arrays["value"]))
    return pd.concat(parts, ignore_index=True)
