"""One idea of a word, for every model: what the user marked, by spaces or else by regions."""

import re
import string
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

Span = tuple[int, int]

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han are written without spaces between words.
_LETTERS = (
    "\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U000323af"
)
UNSPACED = re.compile(f"[{_LETTERS}]")
_SPACED_BY_HAND = re.compile(f"[{_LETTERS}] [{_LETTERS}]")
# Thai puts spaces between phrases, and a run of more letters than this is one.
LONGEST_WORD = 12
# Arabic, Syriac, the Indic scripts, Myanmar, Khmer, Mongolian and emoji are spelled with joiners.
_JOINING = "\u0600-\u0dff\u1000-\u109f\u1780-\u18af\u2600-\u27bf\ufe0f\U0001f300-\U0001faff"
_SPELLING = re.compile(f"(?<=[{_JOINING}])[\u200c\u200d\u180e]+|[\u0600-\u0605\u06dd\u070f]")


class Word(NamedTuple):
    start: int
    end: int
    known: bool
    """Else it is an unmarked stretch of a script without spaces, and may be several words."""


def split_words(sentence: str, marked: Iterable[Span] = ()) -> list[Word]:
    """`marked` are the regions that the study names in this sentence."""
    chunks = [match.span() for match in re.finditer("[^ ]+", sentence)]
    if not UNSPACED.search(sentence):
        return [Word(*chunk, True) for chunk in chunks]
    regions = [span for span in marked if span[0] < span[1]]
    spaced = bool(_SPACED_BY_HAND.search(sentence))
    return [word for chunk in chunks for word in _parts(sentence, chunk, regions, spaced)]


def _parts(sentence: str, chunk: Span, regions: list[Span], spaced: bool) -> Iterator[Word]:
    start, end = chunk
    cuts = sorted({edge for span in regions for edge in span if start < edge < end})
    if not UNSPACED.search(sentence, start, end):
        cuts = []
    elif spaced:  # a word then keeps its punctuation, as in any spaced text
        cuts = [at for at in cuts if _letters(sentence[start:at]) and _letters(sentence[at:end])]
    for first, last in pairwise([start, *cuts, end]):
        letters = _letters(sentence[first:last])
        known = (
            letters <= (LONGEST_WORD if spaced and not cuts else 1)
            or not UNSPACED.search(sentence, first, last)
            or any(
                a < last and first < b and not _letters(sentence[first:a] + sentence[b:last])
                for a, b in regions
            )
        )
        yield Word(first, last, known)


def _letters(text: str) -> int:
    return sum(char.isalnum() for char in text)


def masking_units(sentence: str, words: Iterable[Word]) -> list[int]:
    """Number each character by what is masked together: a word, which punctuation ends here.

    Where the words are not known, the number is -1.
    """
    units = [-1] * len(sentence)
    for start, end, known in words:
        unit = start
        for at in range(start, end if known else start):
            if _is_punctuation(sentence[at]):
                units[at], unit = at, at + 1
            else:
                units[at] = unit
    return units


def _is_punctuation(char: str) -> bool:
    """As BERT has it, which counts ASCII's symbols too."""
    return char in string.punctuation or unicodedata.category(char)[0] == "P"


def invisible_characters(text: str) -> list[str]:
    """Return those that no spelling needs, such as a soft hyphen."""
    if text.isprintable():
        return []
    return [char for char in _SPELLING.sub("", text) if is_invisible(char)]


def is_invisible(char: str) -> bool:
    return unicodedata.category(char) in ("Cf", "Cc")


def name_character(char: str) -> str:
    if char.isprintable() and not unicodedata.category(char).startswith("M"):
        return f'"{char}"'
    return f"U+{ord(char):04X} ({unicodedata.name(char, 'a control character').lower()})"
