"""Divide the rows into a training side and a test side."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence

Keys = Mapping[int, Sequence[str]]


def split_rows(keys: Keys, share: float, seed: int) -> dict[int, str]:
    """Return "train", "test" or "unused" per row, so that no key is on both sides.

    Rows linked by their keys move together. Where that links too many rows, as crossed nouns and
    predicates do, some keys are held out, and a row with both kinds of key goes unused.
    """
    shuffler = random.Random(seed)
    groups = _linked_groups(keys)
    wanted = round(share * len(keys))
    if max(map(len, groups)) > len(keys) * max(share, 1 - share) and any(
        len(row_keys) > 1 for row_keys in keys.values()
    ):
        return _hold_out_keys(keys, share, shuffler)
    shuffler.shuffle(groups)
    test: set[int] = set()
    for group in groups:
        if abs(len(test) + len(group) - wanted) < abs(len(test) - wanted):
            test.update(group)
    if not test and wanted and len(groups) > 1:
        smallest = min(groups, key=len)
        test.update(smallest)
    return {row: "test" if row in test else "train" for row in keys}


def _rows_by_key(keys: Keys) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, row_keys in keys.items():
        for key in dict.fromkeys(row_keys):
            rows[key].append(row)
    return rows


def _linked_groups(keys: Keys) -> list[list[int]]:
    unvisited = _rows_by_key(keys)
    groups, seen = [], set()
    for start in keys:
        if start in seen:
            continue
        seen.add(start)
        group = [start]
        for row in group:  # grows as linked rows are found
            for key in keys[row]:
                linked = [other for other in unvisited.pop(key, []) if other not in seen]
                seen.update(linked)
                group += linked
        groups.append(group)
    return groups


def _hold_out_keys(keys: Keys, share: float, shuffler: random.Random) -> dict[int, str]:
    untouched = _rows_by_key(keys)
    free_keys = {row: len(set(row_keys)) for row, row_keys in keys.items()}
    sides = dict.fromkeys(keys, "train")
    train, test = len(keys), 0
    for chosen in shuffler.sample(list(keys), len(keys)):
        if test >= share * (test + train):
            break
        for key in keys[chosen]:
            for row in untouched.pop(key, []):
                train -= sides[row] == "train"
                free_keys[row] -= 1
                sides[row] = "unused" if free_keys[row] else "test"
                test += not free_keys[row]
    return sides
