"""Read and write the files that stages share. No file is ever seen half-written."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

Json = dict[str, Any]
PathLike = str | Path

PARTIAL_SUFFIX = ".partial"


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    # A killed writer leaves its scratch file behind, and a training state is over a gigabyte.
    for leftover in path.parent.glob(f".*{PARTIAL_SUFFIX}"):
        if leftover.name.rsplit(".", 2)[0] == f".{path.name}":
            leftover.unlink(missing_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(text: str, path: PathLike) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(content: Any, path: PathLike) -> None:
    write_text(json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n", path)


def read_json(path: PathLike) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def write_parquet(frame: pd.DataFrame, path: PathLike) -> None:
    with replacing(path) as scratch:
        frame.to_parquet(scratch, index=False)


def write_parquet_parts(parts: Iterable[pa.Table], path: PathLike) -> None:
    """Write each part as one row group as it arrives, so that memory does not grow."""
    remaining = iter(parts)
    first = next(remaining)
    with replacing(path) as scratch, pq.ParquetWriter(scratch, first.schema) as writer:
        for part in chain([first], remaining):
            writer.write_table(part, row_group_size=max(len(part), 1))


def read_parquet(path: PathLike) -> pd.DataFrame:
    return pd.read_parquet(path)


def write_tsv(frame: pd.DataFrame, path: PathLike) -> None:
    write_text(frame.to_csv(sep="\t", index=False, lineterminator="\n"), path)


def read_tsv(path: PathLike, numbers: tuple[str, ...] = ()) -> pd.DataFrame:
    """Read every column but `numbers` as text, so that a level named NA stays a word."""
    frame = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
    for column in set(numbers) & set(frame.columns):
        frame[column] = frame[column].map(lambda cell: float(cell or "nan")).astype(float)
    return frame


def file_sha256(path: PathLike) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def digest(content: Any) -> str:
    """Return a short fingerprint of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
