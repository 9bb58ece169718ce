"""What a column looks like, by its name and by its cells."""

import re

import pandas as pd

from headwise.stimuli.grid import fold
from headwise.stimuli.regions import RegionError, find_region
from headwise.stimuli.table import looks_numeric
from headwise.stimuli.words import UNSPACED

Cells = dict[str, pd.Series]

MOST_LEVELS = 8
ROWS_SAMPLED = 300
_ID = r"[ _.-]?(id|no\.?|nr\.?|num|number|#|번호)?"
_NAMES = {
    "sentence": "sentences?|stimulus|stimuli|text|문장",
    "item": rf"(items?|stimul(us|i)|set|pair|quad|frame|항목|문항){_ID}",
    "text": rf"(text|story|passage|paragraph|article|doc(ument)?|sent(ence)?){_ID}",
    "word": "(each)?[ _]?(word|token)s?|wort|mot|palabra|단어",
    "word_number": r"(word|token)[ _.-]?(n|no|nr|num|number|pos|position|index|id)|zone|position",
    "position": r".*(pos|position|index|idx|word[ _.-]?(n|no|nr|num|number))(\b|_|amb|unamb|\d).*"
    r"|crit(ical)?([ _.-]?word)?|target",
    "context": ".*(context|kontext|preamble|lead[ _-]?in|prime|문맥).*",
    "experiment": rf"(sub)?(exp|expt|experiment|study){_ID}",
    "condition": r"cond(ition)?s?([ _.-]?(name|label|code))?|type|version|조건",
    "aside": r"(notes?|comments?|remarks?|list|source|fold|subj(ect)?|participant|correct|accuracy"
    r"|.*question.*|ans|answer|option)[ _]?\d*",
}


def is_named(name: str, role: str) -> bool:
    return bool(re.fullmatch(_NAMES[role], fold(name)))


def first_named(columns: Cells, role: str) -> str | None:
    return next((name for name in columns if is_named(name, role)), None)


def share(cells: pd.Series, pattern: str) -> float:
    """Return the share of the filled cells in which the pattern is found."""
    filled = cells[cells != ""]
    return float(filled.map(re.compile(pattern).search).notna().mean()) if len(filled) else 0.0


def is_text(cells: pd.Series) -> bool:
    return bool((cells != "").any()) and not looks_numeric(cells)


def mean_words(cells: pd.Series) -> float:
    """In a script without spaces, three characters count as a word."""
    filled = cells[cells != ""]
    return float(filled.map(lambda c: max(len(c.split()), len(UNSPACED.findall(c)) / 3)).mean())


def ends_sentences(cells: pd.Series) -> bool:
    return share(cells, r"""([.!?。！？؟।]["'”’」]?|<eos>)$""") > 0.6


def starts_in_lower_case(cells: pd.Series) -> bool:
    return bool(cells[cells != ""].str[0].str.islower().mean() > 0.5)


def levels_of(cells: pd.Series) -> list[str]:
    """Return the usual spellings, if there are few enough of them for a factor."""
    spellings = cells.groupby(cells.map(fold), sort=False)
    if not 2 <= spellings.ngroups <= min(MOST_LEVELS, len(cells) / 2) or (cells == "").any():
        return []
    return [str(own.value_counts(sort=False).idxmax()) for _, own in spellings]


def overlap(first: pd.Series, second: pd.Series) -> float:
    """Return the mean share of the shorter sentence's words that the other has too."""
    pairs = list(zip(first, second, strict=True))[:ROWS_SAMPLED]
    words = [[set(re.findall(rf"{UNSPACED.pattern}|\w+", fold(c))) for c in own] for own in pairs]
    shares = [len(a & b) / min(len(a), len(b)) for a, b in words if a and b]
    return sum(shares) / max(len(shares), 1)


def region_start(sentences: pd.Series, cells: pd.Series) -> float | None:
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
