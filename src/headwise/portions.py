"""Cut a sequence into pages, shards and the like."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def portions(items: Iterable[T], weigh: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Keep their order. An item that is over the limit stands alone, and no items make one part."""
    portion, total = list[T](), 0
    for item in items:
        weight = weigh(item)
        if portion and total + weight > limit:
            yield portion
            portion, total = [], 0
        portion.append(item)
        total += weight
    yield portion
