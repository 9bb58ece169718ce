"""Choose an analysis's human rows, counting those that are left out, and put them in folds."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from headwise.human.columns import Columns
from headwise.selection import RUN_COLUMNS, describe_where
from headwise.stimuli.table import MISSING
from headwise.study.sources import Exclusions

MOST_FOLDS = 100


@dataclass
class Selection:
    columns: Columns
    keep: pd.Series = field(init=False)
    left_out: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.keep = pd.Series(True, self.columns.index)

    def leave_out(self, rows: pd.Series, why: str, even_if_none: bool = True) -> None:
        """A row counts under the first reason that applies."""
        if (count := int((rows & self.keep).sum())) or even_if_none:
            self.left_out.append(f"{count:,} {why}")
        self.keep &= ~rows

    def told(self) -> list[str]:
        joined, left = self.columns.joined, "; ".join(self.left_out)
        start = f"{Path(joined.table.file).name} has {len(joined.table.raw):,} rows."
        return [start, *joined.told, *[f"Left out in turn: {left}."] * bool(left)]

    def apply_where(self) -> None:
        for name, wanted in self.columns.check.analysis.where.items():
            if name not in RUN_COLUMNS:
                chosen = self.columns.having(name, wanted, "where")
                self.leave_out(~chosen, f"without {describe_where({name: wanted})}")

    def exclude(self, exclusions: Exclusions) -> None:
        columns, joined = self.columns, self.columns.joined
        for name, wanted in exclusions.values.items():
            rows = columns.having(name, wanted, "exclude")
            self.leave_out(rows, f"with {describe_where({name: wanted})}")
        if exclusions.words and not joined.by_word:
            columns.check.error("exclude", 'these data are not by word. Remove "words".')
        for which in exclusions.words or []:
            rows = joined.at_place("last") if which == "last" else joined.at_place("number") == 1
            self.leave_out(rows, f"at a text's {which} word")
        for name, (least, most) in exclusions.outside.items():
            if least >= most:
                columns.check.error("exclude", f"give the least value of {name} first.")
            if (values := columns.numbers(name, "exclude")) is not None:
                outside = (values < least) | (values > most)
                self.leave_out(outside, f"with {name} outside {least:g} to {most:g}")

    def named_folds(self) -> pd.Series | None:
        """Number the folds that a column names, and leave out the rows without one."""
        if (cells := self.columns.text(self.columns.check.analysis.folds, "folds")) is None:
            return None
        self.leave_out(cells.isin(MISSING), "without a fold", even_if_none=False)
        return cells

    def folds(self, named: pd.Series | None) -> pd.Series:
        """Return the fold of each row that is kept, from 1."""
        check, joined = self.columns.check, self.columns.joined
        analysis, by = check.analysis, [joined.at_place("stimulus")]
        if analysis.folds_by:
            found = (self.columns.text(name, "folds_by") for name in analysis.folds_by)
            by = [own for own in found if own is not None] or by
        if named is not None:
            by = [named]
            if analysis.folds_by:
                check.error(
                    "folds_by", f"the column {analysis.folds} names the folds. Remove this."
                )
        group = pd.concat(by, axis=1, ignore_index=True)[self.keep]
        number = group.groupby(list(group.columns)).ngroup()
        groups = int(number.max()) + 1
        count = groups if named is not None else int(analysis.folds)
        if not 2 <= count <= min(groups, MOST_FOLDS):
            check.error(
                "folds",
                f"there would be {count:,} folds of {groups:,} groups of rows. There can be from 2 "
                f"to {MOST_FOLDS}, and no more than groups; to keep people or texts apart, give a "
                'number here, and their column under "folds_by".',
            )
        order = np.random.default_rng(analysis.seed).permutation(groups) % max(count, 1)
        return number + 1 if named is not None else pd.Series(order[number] + 1, number.index)
