"""Turn the words that a region's cell quotes into a character span of its sentence."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from headwise.stimuli.words import UNSPACED, Span, Word

_BRACKETED = re.compile(r"([^\[\]]*)\[([^\[\]]+)\]([^\[\]]*)")


class RegionError(ValueError):
    pass


def find_region(sentence: str, cell: str) -> Span:
    """Return the one place where `cell` stands as whole words; `saw [the] vet` picks "the"."""
    before, target, after = "", cell, ""
    if cell not in sentence and (match := _BRACKETED.fullmatch(cell)):
        before, target, after = match.groups()
    quoted = before + target + after
    starts = _occurrences(sentence, quoted)
    if not starts or not target.strip():
        raise RegionError(f'"{quoted}" is not in "{_short(sentence)}". {_hint(sentence, quoted)}')
    if len(starts) > 1:
        choices = (
            _in_context(sentence, start, quoted, len(before), target) for start in starts[:8]
        )
        raise RegionError(
            f'"{quoted}" occurs {len(starts)} times in "{_short(sentence)}". Add context and '
            f"bracket the one you mean: {' or '.join(choices)}."
        )
    start = starts[0] + len(before)
    return start, start + len(target)


def _in_context(sentence: str, start: int, quoted: str, offset: int, target: str) -> str:
    """Quote the least that picks out this occurrence."""
    first, last = start, start + len(quoted)
    while len(_occurrences(sentence, sentence[first:last])) > 1:
        if first:
            first = sentence.rfind(" ", 0, first - 1) + 1
        else:
            last = f"{sentence} ".index(" ", last + 1)
    inner = start + offset
    return f'"{sentence[first:inner]}[{target}]{sentence[inner + len(target) : last]}"'


def _short(sentence: str) -> str:
    return sentence if len(sentence) < 300 else f"{sentence[:200]} …"


def join_regions(cells: Sequence[str], spaces: bool = True) -> tuple[str, list[Span]]:
    """Return the sentence that consecutive cells make, and their spans; empty cells are legal."""
    spans, start, sentence = [], 0, (" " * spaces).join(filter(None, cells))
    for cell in cells:
        spans.append((start, start + len(cell)))
        start += len(cell) + bool(cell and spaces)
    return sentence, spans


def tile_regions(sentence: str, cells: Sequence[str]) -> list[Span]:
    joined, spans = join_regions(cells)
    if joined != sentence:
        raise RegionError(f'the regions join to "{joined}", not to "{sentence}". Make them agree.')
    return spans


def words_at(words: Sequence[Word], after: int, number: int, count: int) -> Span:
    """Return `count` words from the `number`th, from 1, of those that follow a character."""
    following = [word for word in words if word.start >= after]
    if not all(word.known for word in following[: number + count - 1]):
        raise RegionError(
            "is in a script without spaces, so its words cannot be counted. Give each word a "
            'column, and list those under "sentence".'
        )
    if number + count - 1 > len(following):
        raise RegionError(
            f"word {number + count - 1} is past the end: {'only ' * bool(after)}"
            f"{len(following)} words {'follow' if after else 'are in the sentence'}. Correct the "
            'number, or leave the row out with "where".'
        )
    return following[number - 1].start, following[number + count - 2].end


def words_in_place(sentence: str, span: Span, cell: str) -> tuple[str, Span]:
    """Return the sentence with a cell's words at `span`, and their span there.

    The cell may have context and brackets, as a region's own does: `saw [a] vet`.
    """
    start, words = span[0], cell
    before, after = sentence[:start], sentence[span[1] :]
    if cell != sentence[start : span[1]] and (match := _BRACKETED.fullmatch(cell)):
        words = match[2]
        if not (before.endswith(match[1]) and after.startswith(match[3]) and words.strip()):
            raise RegionError(
                f'the context in "{cell}" is not that of the region in "{sentence}". Give only '
                "the words that take the region's place."
            )
    return before + words + after, (start, start + len(words))


def _occurrences(sentence: str, quoted: str) -> list[int]:
    starts = []
    start = sentence.find(quoted)
    while start >= 0:
        if not _inside_word(sentence, start) and not _inside_word(sentence, start + len(quoted)):
            starts.append(start)
        start = sentence.find(quoted, start + 1)
    return starts


def _inside_word(sentence: str, position: int) -> bool:
    return 0 < position < len(sentence) and all(
        unicodedata.category(char)[0] in "LNM" and not UNSPACED.match(char)
        for char in sentence[position - 1 : position + 1]
    )


def _hint(sentence: str, quoted: str) -> str:
    words = re.findall(r"[\w'’-]+", sentence)
    for word in words:
        if quoted in word and quoted != word:
            return f'For part of a word, write "{word.replace(quoted, f"[{quoted}]", 1)}".'
    size = len(quoted.split())
    phrases = [" ".join(words[start : start + size]) for start in range(len(words))]
    near = difflib.get_close_matches(quoted, phrases, n=1)
    return f'Did you mean "{near[0]}"?' if near else "Quote words of the row's sentence exactly."
