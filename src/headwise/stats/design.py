"""What a fit's rows are: which of them a model cannot tell apart, and which belong together."""

from collections.abc import Sequence

import pandas as pd

from headwise.formula import Formula

# No column of a study's starts with a space.
INPUT = " input"
QUESTION = " question"
"""As INPUT, but of the whole sentence, whatever part of it decides the value."""
FOLD, STIMULUS, PERSON = FOR_R = ".fold", ".stimulus", ".person"
"""Numbers of a human row, which go into data.csv as they are."""
FEWEST_JOINED_UNITS = 5

Group = tuple[str, ...]


def input_column(model: str) -> str:
    return f"{INPUT}:{model}"


def with_inputs(data: pd.DataFrame, of_classifier: bool) -> pd.DataFrame:
    """Add INPUT, a number that is equal in just those rows whose values must be."""
    seen = data["row"]
    for column in (own := [name for name in data.columns if name.startswith(f"{INPUT}:")]):
        seen = seen.mask(data["model"] == column.partition(":")[2], data[column])
    keys = [seen, *(data[name].astype(str) for name in ("model", "epoch") if name in data)]
    if "seed" in data:
        # Before training, seeds differ in their classifier heads alone.
        keys.append(data["seed"].astype(str).where(of_classifier | (keys[-1] != "0"), ""))
    return data.drop(columns=own).assign(**{INPUT: data.groupby(keys, sort=False).ngroup() + 1})


def numbered(data: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Number the distinct combinations of `columns`, from 0."""
    own = list(dict.fromkeys(columns))
    return data.groupby(own, sort=False).ngroup() if own else pd.Series(0, data.index)


def nests(outer: pd.Series, inner: pd.Series) -> bool:
    """Whether each group of `inner` lies in one of `outer`."""
    return bool(outer.groupby(inner).nunique().le(1).all())


def inert_factors(data: pd.DataFrame, factors: Sequence[str], seen: str = INPUT) -> list[str]:
    """Return the factors whose levels give a model the same inputs."""

    def is_inert(factor: str, beside: list[str]) -> bool:
        cell = numbered(data, beside)
        levels = data[factor].groupby(cell).transform("nunique")
        sharing = data[factor].groupby([cell, data[seen]]).transform("nunique")
        return bool((levels > 1).mean() > 0.5 and (sharing == levels).all())

    others = {factor: [name for name in factors if name != factor] for factor in factors}
    return [f for f in factors if is_inert(f, others[f]) or is_inert(f, ["item", *others[f]])]


def repeated(data: pd.DataFrame, formula: Formula, also: Sequence[str] = ()) -> pd.Series:
    """Mark each row that has an earlier row's input and predictors, and so says nothing new."""
    known = [column for column in formula.predictors if column in data]
    return data.duplicated([INPUT, *known, *also])


def units_of(data: pd.DataFrame, formula: Formula) -> list[Group]:
    """Return the groupings over which an effect should hold. The first is the item, or what the
    formula puts in its place: a group of items, or items told apart by experiment."""
    groups = list(dict.fromkeys(e.group for e in formula.random if set(e.group) <= set(data)))
    main: Group = ("item",)
    if main not in groups:
        own = [group for group in groups if "item" in group]
        main = min(own, key=lambda group: numbered(data, group).nunique(), default=main)
    if "seed" in data and "seed" not in formula.predictors:
        groups = list(dict.fromkeys([*groups, ("seed",)]))
    numbers = {group: numbered(data, group) for group in [main, *groups]}
    groups = [group for group in groups if numbers[group].nunique() > 1]
    for group in groups:
        if nests(numbers[group], numbers[main]) and not nests(numbers[main], numbers[group]):
            main = group
    return [main, *(group for group in groups if not nests(numbers[main], numbers[group]))]


def join_by_input(unit: pd.Series, inputs: pd.Series) -> pd.Series:
    """Make one unit of those that share an input, since their values are not independent. A
    baseline that most of them share would leave too few, and then they stay apart."""
    joined = unit
    while True:
        wider = joined.groupby(inputs).transform("min").groupby(unit).transform("min")
        if wider.equals(joined):
            return joined if joined.nunique() >= FEWEST_JOINED_UNITS else unit
        joined = wider
