"""Put together each row's sentence, from one column, from several, or from a column of words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

import pandas as pd

from headwise.stimuli.regions import join_regions
from headwise.stimuli.words import UNSPACED, Span, invisible_characters, name_character

if TYPE_CHECKING:
    from headwise.plan.design import Design

MAX_CHARACTERS = 10_000
MAX_IN_WINDOWS = 1_000_000
_DOUBTS = {
    "curly_quote": (
        "[‘’“”]",
        "has a curly apostrophe or quotation mark, which was kept. Models can find it far more "
        "surprising than a straight one; replace it unless you mean it.",
    ),
    "garbled": (
        "â€|Ã[\x80-\xbf]|\ufffd",
        "looks garbled by an earlier wrong decoding. Retype the odd characters.",
    ),
    "markup": (
        r"\\['\"]|%2C|<eos>",
        "has \\', %2C or <eos> from another program, which the model reads as text. Remove it.",
    ),
}


def read_sentences(design: Design) -> pd.Series:
    """Also note where each column's words stand, and each row's context."""
    table, columns, index = design.table, design.file.study.columns, design.frame.index
    for column in [*columns.parts, *filter(None, [columns.context])]:
        _flag_doubts(design, column)
    if columns.context:
        design.contexts = {
            row: text
            for row, text in zip(index, table.column(columns.context), strict=True)
            if text
        }
    if columns.word:
        sentences = _from_words(design, columns.word)
    elif len(columns.sentence) > 1:
        sentences = _from_regions(design, columns.sentence)
    else:
        sentences = list(table.filled(columns.whole))
    in_windows = any(getattr(own, "window", None) for own in design.file.study.measures.values())
    limit = MAX_IN_WINDOWS if in_windows else MAX_CHARACTERS
    too_long = [
        row
        for row, text in zip(index, sentences, strict=True)
        if len(text) + len(design.contexts.get(row, "")) > limit
    ]
    advice = "Shorten it" + ', or score it in windows: "window: {overlap: 256}"' * (not in_windows)
    table.error(columns.whole, f"is over the limit of {limit:,} characters. {advice}.", too_long)
    found = pd.Series(sentences, index, dtype=object)
    return found.mask(index.isin(too_long), "")


def _from_regions(design: Design, columns: Sequence[str]) -> list[str]:
    table, keys, sentences = design.table, design.file.study.columns, []
    design.places = {column: {} for column in columns}
    for row, *cells in zip(design.frame.index, *map(table.column, columns), strict=True):
        sentence, spans = join_regions(cells, keys.spaces)
        sentences.append(sentence)
        for column, span in zip(columns, spans, strict=True):
            design.places[column][row] = span
        _mark(design, [row], sentence, spans)
        if not sentence:
            message = (
                "all of these are empty, which leaves no sentence. Fill one, or delete the row."
            )
            table.error(keys.whole, message, [row])
    _warn_of_spaces(design, sentences)
    return sentences


def _from_words(design: Design, column: str) -> list[str]:
    table, keys, index = design.table, design.file.study.columns, design.frame.index
    words, numbers = dict(zip(index, table.filled(column), strict=True)), _word_numbers(design)
    named = [design.cells(name, ("columns", "text")) for name in keys.text or ["item"]]
    texts: dict[tuple[str, ...], list[int]] = {}
    for row, *text in zip(index, *(own for own in named if own is not None), strict=True):
        texts.setdefault(tuple(text), []).append(row)
    sentences: dict[int, str] = {}
    design.places = {column: {}}
    for text_number, rows in enumerate(texts.values()):
        ordered = sorted(rows, key=numbers.__getitem__)
        places = [list(own) for _, own in groupby(ordered, numbers.__getitem__)]
        _check_text(design, places, words, numbers)
        sentence, spans = join_regions([words[own[0]] for own in places], keys.spaces)
        for number, (own, span) in enumerate(zip(places, spans, strict=True), 1):
            design.places[column] |= dict.fromkeys(own, span)
            design.word_places |= dict.fromkeys(own, (text_number, number))
        sentences |= dict.fromkeys(rows, sentence)
        _mark(design, rows, sentence, spans)
        if context := next(filter(None, map(design.contexts.get, ordered)), None):
            design.contexts |= dict.fromkeys(rows, context)
    found = [sentences[row] for row in index]
    _warn_of_spaces(design, found)
    return found


def _word_numbers(design: Design) -> dict[int, float]:
    column, rows = design.file.study.columns.word_number, list(design.frame.index)
    if not column or not design.require(column, ("columns", "word_number")):
        return {row: row for row in rows}
    design.table.filled(column)
    return dict(zip(rows, design.table.numbers(column, rows, None).fillna(-1), strict=True))


def _check_text(
    design: Design, places: list[list[int]], words: dict[int, str], numbers: dict[int, float]
) -> None:
    """`places` has the rows of each of a text's words."""
    table, keys = design.table, design.file.study.columns
    advice = 'If these are several texts, name the columns that tell them apart under "text".'
    differing = [row for own in places for row in own if words[row] != words[own[0]]]
    table.error(keys.whole, f"an earlier row has another word at this place. {advice}", differing)
    firsts = [own[0] for own in places]
    if keys.word_number:
        gaps = [b for a, b in pairwise(firsts) if numbers[b] > numbers[a] + 1]
        message = "the word before this one has no row, so the model reads the text without it."
        table.warn(keys.word_number, message, gaps)
        return
    for factor in design.factors:
        runs = [(level, len(list(own))) for level, own in groupby(design.frame[factor].loc[firsts])]
        if len(runs) == len(dict(runs)) > 1 and min(length for _, length in runs) > 2:
            table.warn(factor, f"changes part-way through a text. {advice}", firsts[:1])


def _mark(design: Design, rows: list[int], sentence: str, spans: list[Span]) -> None:
    if UNSPACED.search(sentence):
        design.marked |= dict.fromkeys(rows, frozenset(spans))


def _warn_of_spaces(design: Design, sentences: list[str]) -> None:
    keys, rows = design.file.study.columns, design.frame.index
    doubts = {
        r" [,.;:!?](?!\w)": "joining puts a space before punctuation, which models do not expect. "
        "Move the mark to the end of the cell before it, unless you mean it.",
        f"{UNSPACED.pattern} {UNSPACED.pattern}": "joining puts spaces into a script without them. "
        'Unless you mean that, add "spaces: false" under "columns".',
    }
    for pattern, message in doubts.items() if keys.spaces else ():
        found = {text for text in set(sentences) if re.search(pattern, text)}
        affected = (row for row, text in zip(rows, sentences, strict=True) if text in found)
        design.table.warn(keys.whole, message, affected)


def _flag_doubts(design: Design, column: str) -> None:
    table = design.table
    cells, raw = table.column(column), table.raw_column(column)
    spaced = raw.map(lambda text: " ".join(text.split()))
    doubts = [
        ("whitespace", spaced != raw, "stray whitespace was collapsed to single spaces."),
        ("recomposed", spaced != cells, "decomposed Unicode was composed (NFC)."),
    ]
    for flag, (pattern, message) in _DOUBTS.items():
        doubts.append((flag, cells.map(re.compile(pattern).search).notna(), message))
    unseen = [invisible_characters(text) for text in cells]
    for char in sorted({char for own in unseen for char in own}):
        message = "which cannot be seen, but can change a model's tokens. Retype the words."
        affected = pd.Series([char in own for own in unseen], cells.index)
        doubts.append(("invisible", affected, f"has {name_character(char)}, {message}"))
    for flag, affected, message in doubts:
        rows = cells.index[affected.astype(bool)]
        table.warn(column, message, rows)
        for row in rows:
            if flag not in design.flags.setdefault(row, []):
                design.flags[row].append(flag)
