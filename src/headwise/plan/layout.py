"""Give the table one row per sentence, and a column per factor."""

from headwise.problems import InputError, suggest
from headwise.stimuli.grid import MAX_ROWS
from headwise.stimuli.table import Table, match_level
from headwise.study.load import StudyFile
from headwise.study.schema import Study


def wanted_columns(study: Study) -> list[str]:
    """Return the names by which the header is recognised."""
    levels = (choices for own in study.versions.values() for choices in own.values())
    chosen = [column for choices in levels for own in choices.values() for column in own]
    return [*study.columns.parts, *study.columns.item, *study.factors, *study.conditions, *chosen]


def expand_versions(file: StudyFile, table: Table) -> Table:
    """Each level of each factor under `versions` takes its words from other columns."""
    for factor, levels in file.study.versions.items():
        key = ("versions", factor)
        for level, choices in levels.items():
            for column in (c for own in choices.values() for c in own if not table.has(c)):
                file.error((*key, level), table.lacks(column))
        if len(table.raw) * len(levels) > MAX_ROWS:
            file.error(key, f"makes more than the limit of {MAX_ROWS:,} rows. Split the study.")
        if table.has(factor):
            file.error(key, f'the table has a column "{factor}" already. Choose another name.')
        if any("versions" in problem.place for problem in file.findings.errors):
            raise InputError(file.findings.errors)
        count, expanded = len(table.raw), table.repeated(len(levels))
        expanded.put(factor, [*levels] * count)
        for name in dict.fromkeys(name for choices in levels.values() for name in choices):
            sources = [choices.get(name, []) for choices in levels.values()]
            versions = [_joined(table, own, file.study.columns.spaces) for own in sources]
            cells = [cell for row in zip(*versions, strict=True) for cell in row]
            expanded.put(name, cells, [" + ".join(own) or name for own in sources] * count)
        file.study.factors.setdefault(factor, list(levels))
        table = expanded
    return table


def _joined(table: Table, columns: list[str], spaces: bool) -> list[str]:
    rows = zip(*map(table.column, columns), [""] * len(table.raw), strict=True)
    return [(" " * spaces).join(filter(None, cells)) for cells in rows]


def split_conditions(file: StudyFile, table: Table, fillers: set[int]) -> None:
    """Add the factors that a condition column stands for."""
    for column, conditions in file.study.conditions.items():
        key = ("conditions", column)
        if not table.has(column):
            file.error(key, table.lacks(column))
            raise InputError(file.findings.errors)
        cells = table.column(column)
        named = {cell: match_level(cell, conditions) for cell in cells.unique()}
        for cell in (cell for cell, name in named.items() if name is None):
            table.error(
                column,
                f'"{cell}" is not under "conditions". Add it there, or name it under "fillers". '
                f"{suggest(cell, conditions)}",
                set(cells.index[cells == cell]) - fillers,
            )
        for factor in dict.fromkeys(name for own in conditions.values() for name in own):
            if table.has(factor):
                file.error(key, f'the table has a column "{factor}" already. Choose another name.')
            for name in (name for name, own in conditions.items() if own and factor not in own):
                file.error((*key, name), f"gives no level of {factor}. Add one.")
            levels = {name: own.get(factor, "") for name, own in conditions.items()}
            own = [levels.get(named[cell] or "", "") for cell in cells]
            table.put(factor, own, [column] * len(own))
            file.study.factors.setdefault(
                factor, list(dict.fromkeys(filter(None, levels.values())))
            )
        table.reported |= set(cells.index[cells.map(named).isna()])
