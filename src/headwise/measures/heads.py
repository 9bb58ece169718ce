"""A measure at every head: the table, and ways to read it back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from headwise.files import PathLike
from headwise.measures.changeable import INTERVENTION
from headwise.measures.of_heads import HeadMeasure, with_heads
from headwise.measures.sources import Sources
from headwise.models.spec import Numbers
from headwise.selection import parse_head
from headwise.study.interventions import NONE

ROWS_PER_PART = 2000


@dataclass
class HeadBlock:
    """Some observations of one model, with arrays of observation × layer × head."""

    frame: pd.DataFrame
    arrays: dict[str, Numbers]


def head_tables(sources: Sources) -> Iterator[pa.Table]:
    """Yield the long table in parts, each of one model and whole observations."""
    measure = with_heads(sources.planned.measure)
    for answers in sources.answers():
        model, frame = sources.planned.models[answers.run.model], answers.frame
        requests = len(next(iter(answers.links.values())).keys)
        described = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
        for start in range(0, max(len(frame), 1), ROWS_PER_PART):
            rows = frame["row"].iloc[start : start + ROWS_PER_PART]
            numbers = np.array([answers.to(answers.links[row]).numbers for row in rows], float)
            shaped = numbers.reshape(len(rows), requests, model.layers, model.heads)
            arrays = measure.at_heads(list(shaped.swapaxes(0, 1)))
            observation, layer, head = np.indices(arrays["value"].shape).reshape(3, -1)
            table = described.take(start + observation)
            for name, column in {"layer": layer + 1, "head": head + 1, **arrays}.items():
                table = table.append_column(name, pa.array(column.ravel()))
            yield table


def read_heads(path: PathLike) -> Iterator[HeadBlock]:
    file = pq.ParquetFile(path)
    return (head_block(file.read_row_group(part)) for part in range(file.num_row_groups))


def read_sweep(path: PathLike) -> Iterator[HeadBlock]:
    """Yield a sweep's values with each head changed, and the untouched ones in the same shape."""
    table = pq.read_table(path)
    for model in table["model"].unique():
        block = head_block(table.filter(pc.equal(table["model"], model)))
        value, effect, names = (
            block.arrays["value"],
            block.arrays["effect"],
            block.frame[INTERVENTION],
        )
        yield HeadBlock(block.frame, {"value": value})
        once = (names == names.iloc[0]).to_numpy()
        untouched = block.frame[once].assign(**{INTERVENTION: NONE}).reset_index(drop=True)
        yield HeadBlock(untouched, {"value": (value - effect)[once]})


def head_block(table: pa.Table) -> HeadBlock:
    layers, heads = (int(table[name].to_numpy().max(initial=1)) for name in ("layer", "head"))
    names = table.column_names[table.column_names.index("head") + 1 :]
    firsts = np.arange(0, len(table), layers * heads)
    frame = table.drop_columns(["layer", "head", *names]).take(firsts).to_pandas()
    return HeadBlock(frame, {n: table[n].to_numpy().reshape(-1, layers, heads) for n in names})


def value_at_head(blocks: Iterable[HeadBlock], measure: HeadMeasure) -> pd.DataFrame:
    chosen = parse_head(measure.head)

    def picked(array: Numbers) -> Numbers:
        if chosen is None or not len(array):
            return np.asarray(array.mean(axis=(1, 2)))
        layer, number = chosen
        return array[:, layer - 1, number - 1]

    parts = [
        block.frame.assign(value=measure.pooled({n: picked(a) for n, a in block.arrays.items()}))
        for block in blocks
    ]
    return pd.concat(parts, ignore_index=True)
