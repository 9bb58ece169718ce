"""Guess which columns of a table hold the sentences, items, factors and regions."""

import re
from dataclasses import dataclass, field

import pandas as pd

from headwise.plan.design import RESERVED
from headwise.problems import refusal
from headwise.stimuli.grid import fold
from headwise.stimuli.regions import RegionError, find_region
from headwise.stimuli.table import Table, looks_numeric

MOST_LEVELS = 8
ROWS_SAMPLED = 300
_SENTENCE_NAMES = "sentences?|stimulus|stimuli|text|문장"
_ITEM_NAMES = "items?|stimul(us|i)|set|pair|quad|frame|항목|문항"
_NOT_FACTORS = "notes?|comments?|remarks?|list|question|answer|source"


@dataclass
class Guess:
    sentence: str
    item: str | None = None
    factors: dict[str, list[str]] = field(default_factory=dict)
    regions: dict[str, float] = field(default_factory=dict)
    """Each region column, and how far into the sentence it starts on average."""
    numbers: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)


def guess_columns(table: Table) -> Guess:
    columns = {name: table.column(name) for name in dict.fromkeys(table.names)}
    guess = Guess(_sentence_column(columns, table.file))
    sentences = columns.pop(guess.sentence)
    for name, cells in list(columns.items()):
        if (start := _region_start(sentences, cells)) is not None:
            guess.regions[name] = start
            del columns[name]
    guess.item = _item_column(columns)
    for name, cells in columns.items():
        if name == guess.item:
            continue
        levels = list(cells.groupby(cells.map(fold), sort=False).agg(_usual_spelling))
        few = 2 <= len(levels) <= min(MOST_LEVELS, len(cells) / 2) and "" not in levels
        numeric = looks_numeric(cells)
        if few and not re.fullmatch(_NOT_FACTORS, fold(name)) and (len(levels) <= 4 or not numeric):
            guess.factors[name.capitalize() if name in RESERVED else name] = levels
        else:
            (guess.numbers if numeric else guess.unused).append(name)
    return guess


def _usual_spelling(cells: pd.Series) -> str:
    return str(cells.value_counts(sort=False).idxmax())


def _sentence_column(columns: dict[str, pd.Series], file: str) -> str:
    lengths = {name: cells.map(len).mean() for name, cells in columns.items()}
    texts = [name for name, cells in columns.items() if lengths[name] and not looks_numeric(cells)]
    if not texts:
        raise refusal(file, "", "no column holds sentences. Put each whole sentence in one cell.")
    longest = max(lengths[name] for name in texts)
    named = [
        n for n in texts if re.fullmatch(_SENTENCE_NAMES, fold(n)) and lengths[n] > longest / 4
    ]
    return max(named or texts, key=lambda name: lengths[name])


def _region_start(sentences: pd.Series, cells: pd.Series) -> float | None:
    """A column is a region if its cells quote their sentences; a few slips are the check's job."""
    step = max(len(cells) // ROWS_SAMPLED, 1)
    pairs = list(zip(sentences, cells, strict=True))[::step]
    starts = []
    for sentence, cell in pairs:
        try:
            starts.append(find_region(sentence, cell)[0] if cell else None)
        except RegionError:
            starts.append(sentence.find(cell) if f" {cell} " in f" {sentence} " else None)
    found = [start for start in starts if start is not None]
    return sum(found) / len(found) if len(found) >= 0.8 * len(pairs) else None


def _item_column(columns: dict[str, pd.Series]) -> str | None:
    filled = {name: cells for name, cells in columns.items() if (cells != "").mean() > 0.8}
    pattern = rf"({_ITEM_NAMES})[ _.-]?(id|no\.?|nr\.?|num|number|#|번호)?"
    for name in filled:
        if re.fullmatch(pattern, fold(name)):
            return name
    for name, cells in filled.items():
        sizes = cells.value_counts()
        if len(sizes) > MOST_LEVELS and sizes.min() == sizes.max() > 1:
            return name
    return None
