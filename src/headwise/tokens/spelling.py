"""Compare what the user wrote with what a model's tokens spell."""

import difflib
import unicodedata
from functools import cache
from typing import NamedTuple

from headwise.stimuli.words import is_invisible

# difflib takes the square of the length, and a tokenizer never moves a character further.
_AT_ONCE = 200


class Unseen(NamedTuple):
    """Positions in the text."""

    characters: list[int]
    marks: list[int]
    """Characters that lose an accent, a vowel sign or the like, or that are one."""


@cache
def _plain(char: str) -> str:
    """Case and compatibility forms are a tokenizer's convention, and change no word."""
    if is_invisible(char):
        return ""
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())
    return "".join(folded.split())


def _skeleton(text: str) -> str:
    return text.lower().replace(" ", "") if text.isascii() else "".join(map(_plain, text))


def unseen_in(text: str, spelled: str) -> Unseen:
    """What the tokens add, such as WordPiece's ##, does not count."""
    wanted, found = _skeleton(text), _skeleton(spelled)
    rest = iter(found)
    if wanted == found or all(char in rest for char in wanted):
        return Unseen([], [])
    positions = [at for at, char in enumerate(text) for _ in _plain(char)]
    wanted = "".join(map(_plain, text))
    characters, marks = set[int](), set[int]()
    for number in _missing(wanted, found):
        is_mark = unicodedata.category(wanted[number]).startswith("M")
        (marks if is_mark else characters).add(positions[number])
    # Normalising puts a letter's marks in another order, which loses none.
    if sorted(wanted) == sorted(found):
        marks.clear()
    return Unseen(sorted(characters), sorted(marks - characters))


def _missing(wanted: str, found: str) -> list[int]:
    missing, used = [], 0
    for start in range(0, len(wanted), _AT_ONCE):
        part = wanted[start : start + _AT_ONCE]
        window = found[used : used + len(part) + _AT_ONCE // 10]
        blocks = difflib.SequenceMatcher(None, part, window, False).get_matching_blocks()[:-1]
        matched = {at for a, _, size in blocks for at in range(a, a + size)}
        missing += [start + at for at in range(len(part)) if at not in matched]
        used += blocks[-1].b + blocks[-1].size if blocks else 0
    return missing
