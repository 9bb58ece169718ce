"""Find the row from which each row is patched."""

from collections.abc import Sequence

import pandas as pd

from headwise.plan.design import Design
from headwise.problems import suggest
from headwise.selection import describe_cell
from headwise.stats.design import nests, numbered
from headwise.stimuli.table import match_level
from headwise.study.interventions import Patch


def source_rows(design: Design, name: str, patch: Patch, rows: Sequence[int]) -> dict[int, int]:
    """A row without a single source is reported, and left out."""
    frame, key = design.frame.drop(list(design.fillers)), ("interventions", name, "source")
    chosen = pd.Series(True, frame.index)
    for factor, text in patch.source.items():
        levels = design.file.study.factors.get(factor, [])
        if factor not in design.factors or not (level := match_level(text, levels)):
            hint = suggest(text, levels) if levels else suggest(factor, design.factors)
            design.file.error(key, f'"{factor}: {text}" is not a factor and its level. {hint}')
            return {}
        chosen &= frame[factor] == level
    cell = numbered(frame, ["item", *_kept_alike(frame, design.factors, list(patch.source))])
    seen = pd.DataFrame(
        {
            "cell": cell,
            "text": frame["sentence"],
            "context": frame.index.map(lambda row: design.contexts.get(row, "")),
        }
    )
    candidates = seen[chosen].drop_duplicates().groupby("cell").groups
    found = {row: list(candidates.get(cell.get(row, -1), [])) for row in rows}
    for many in (False, True):
        faulty = [row for row, own in found.items() if (len(own) > 1 if many else not own)]
        advice = "Declare the factor in which they differ." if many else 'Add it, or use "where".'
        count = "several rows" if many else "no row"
        message = f"its item has {count} with {describe_cell(patch.source)}"
        design.table.error("item", f"{message} and otherwise alike, for {name}. {advice}", faulty)
    return {row: row if chosen[row] else int(own[0]) for row, own in found.items() if len(own) == 1}


def _kept_alike(frame: pd.DataFrame, factors: list[str], changed: list[str]) -> list[str]:
    """A factor that follows from the others, such as grammaticality, changes with the source."""
    kept = [name for name in factors if name not in changed]
    for name in kept[::-1]:
        own, rest = numbered(frame, [name]), [other for other in kept if other != name]
        if nests(own, numbered(frame, [*rest, *changed])) and not nests(own, numbered(frame, rest)):
            kept.remove(name)
    return kept
