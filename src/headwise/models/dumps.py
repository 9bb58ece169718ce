"""The dumps: what the forward passes answered, under the keys of their requests."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from headwise.models.requests import Request
from headwise.models.spec import Numbers

R = TypeVar("R", bound=Request)


def read_requests(table: pa.Table, kind: type[R]) -> list[R]:
    return [
        kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in row.items()})
        for row in table.to_pylist()
    ]


def answer_table(requests: Sequence[Request], answers: Iterable[Numbers]) -> pa.Table:
    return pa.table({"key": [request.key for request in requests], "numbers": list(answers)})


def read_answers(dumps: Iterable[pa.Table]) -> dict[str, Numbers]:
    answers: dict[str, Numbers] = {}
    for dump in dumps:
        numbers = dump["numbers"].combine_chunks()
        parts = np.split(numbers.values.to_numpy(), numbers.offsets.to_numpy()[1:-1])
        answers.update(zip(dump["key"].to_pylist(), parts, strict=True))
    return answers
