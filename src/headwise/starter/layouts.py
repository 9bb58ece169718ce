"""Guess how a table holds its sentences and their regions."""

from dataclasses import dataclass, field
from itertools import permutations

import pandas as pd

from headwise.problems import refusal
from headwise.starter.cells import (
    Cells,
    ends_sentences,
    first_named,
    is_named,
    is_text,
    levels_of,
    mean_words,
    overlap,
    region_start,
    share,
    starts_in_lower_case,
)
from headwise.stimuli.regions import join_regions
from headwise.stimuli.words import UNSPACED

CRITICAL, SPILLOVER = "Critical", ("Next1", "Next2")
MOST_VERSIONS_PAIRED = 6


@dataclass
class Layout:
    sentences: list[pd.Series]
    """Of each row, in each version."""
    keys: dict[str, str | list[str]]
    """Under `columns`."""
    versions: dict[str, dict[str, str]] = field(default_factory=dict)
    """The columns that each version takes."""
    quoted: list[str] = field(default_factory=list)
    """The columns that quote words of the sentence, in its order."""
    joined: Cells = field(default_factory=dict)
    counted: dict[str, dict[str, str]] = field(default_factory=dict)
    """Under `regions`."""
    doubts: list[str] = field(default_factory=list)


def guess_layout(columns: Cells, file: str) -> Layout:
    """Take from `columns` those that the layout uses."""
    texts = {name: cells for name, cells in columns.items() if is_text(cells)}
    if not texts:
        raise refusal(file, "", "no column holds text. Give it the sentences, or their words.")
    context = first_named({n: c for n, c in texts.items() if mean_words(c) > 2}, "context")
    if context and len(texts) > 1:
        del columns[context], texts[context]
    texts = {name: own for name, own in texts.items() if not is_named(name, "aside")} or texts
    main = _sentence_column(texts)
    layout = _by_word(columns, texts, main) or _by_region(columns, texts, main)
    layout = layout or _by_sentence(columns, texts, main)
    if context and context != main:
        layout.keys["context"] = context
    return layout


def _sentence_column(texts: Cells) -> str:
    lengths = {name: cells.map(len).mean() for name, cells in texts.items()}
    longest = max(lengths.values())
    named = [name for name in texts if is_named(name, "sentence") and lengths[name] > longest / 4]
    return max(named or texts, key=lambda name: lengths[name])


def _spacing(parts: list[pd.Series]) -> dict[str, str]:
    return {"spaces": "false"} if share(pd.concat(parts), UNSPACED.pattern) > 0.5 else {}


def _by_word(columns: Cells, texts: Cells, main: str) -> Layout | None:
    word = first_named(texts, "word")
    if mean_words(texts[main]) >= 2 and main != word:
        # A table of words may repeat the whole sentence in each row.
        whole = texts[main]
        if not word or (texts[word].groupby(whole).transform(" ".join) == whole).mean() < 0.8:
            return None
    elif not word and any(map(ends_sentences, texts.values())):
        return None
    word = word or max(texts, key=lambda name: texts[name].nunique())
    others = {name: cells for name, cells in columns.items() if name != word}
    if not (text := first_named(others, "item") or first_named(others, "text")):
        return None
    words, number, apart = columns.pop(word), first_named(others, "word_number"), [text]
    for name, cells in others.items():
        place = [others[own] for own in [*apart, number] if own]
        tells_apart = number and words.groupby(place).nunique().max() > 1 and levels_of(cells)
        named = is_named(name, "condition") or is_named(name, "text")
        if (named or tells_apart) and name not in (*apart, number) and not is_named(name, "aside"):
            apart.append(name)
    keys: dict[str, str | list[str]] = {"word": word, "item": text}
    keys |= {"text": apart} if apart[1:] else {}
    keys |= {"word_number": number} if number else {}
    for name in filter(None, (text, number)):
        columns.pop(name, None)
    for name, cells in list(columns.items()):
        if levels_of(cells) and cells.groupby([others[own] for own in apart]).nunique().max() > 1:
            del columns[name]  # it is about words, and no factor of texts
    return Layout([words], {**keys, **_spacing([words])})


def _by_region(columns: Cells, texts: Cells, main: str) -> Layout | None:
    """The columns run from one that opens a sentence to one that ends it."""
    names = list(columns)
    is_whole = ends_sentences(texts[main]) and not starts_in_lower_case(texts[main])
    is_whole &= mean_words(texts[main]) >= 3 and share(texts[main], r"^\W*[A-ZÀ-ÞА-ЯΑ-Ω]") > 0.5
    quotes = (region_start(texts[main], own) for name, own in texts.items() if name != main)
    last = next((name for name in texts if ends_sentences(texts[name])), None)
    if not last or is_whole or is_named(main, "sentence") or any(at is not None for at in quotes):
        return None
    run: list[str] = []
    for name in reversed(names[: names.index(last) + 1]):
        if name not in texts or any(is_named(name, role) for role in ("item", "condition")):
            break
        run.insert(0, name)
    labels = [bool(levels_of(texts[name])) and mean_words(texts[name]) == 1 for name in run]
    start = labels.index(False) if False in labels else 0
    run = run[max(start - starts_in_lower_case(texts[run[start]]), 0) :] if run else run
    if len(run) < 2:
        return None
    parts = {name: columns.pop(name) for name in run}
    spacing = _spacing(list(parts.values()))
    sentences = pd.DataFrame(parts).apply(
        lambda row: join_regions(list(row), not spacing)[0], axis=1
    )
    return Layout([sentences], {"sentence": run, **spacing}, joined=parts)


def _by_sentence(columns: Cells, texts: Cells, main: str) -> Layout:
    def is_version(cells: pd.Series) -> bool:
        long_enough = mean_words(cells) > 0.6 * mean_words(texts[main]) > 1
        is_part = region_start(texts[main], cells) is not None
        return long_enough and not is_part and overlap(cells, texts[main]) > 0.6

    names = [name for name, cells in texts.items() if name == main or is_version(cells)]
    layout = Layout([columns.pop(name) for name in names], {"sentence": main})
    if len(names) > 1:
        layout.keys["sentence"] = "sentence"
        layout.versions = {name: {"sentence": name} for name in names}
    starts = {
        name: [region_start(sentences, cells) for sentences in layout.sentences]
        for name, cells in columns.items()
    }
    in_all = {name: own[0] or 0 for name, own in starts.items() if None not in own}
    layout.quoted = sorted(in_all, key=in_all.__getitem__)
    of_one = [
        [name for name, own in starts.items() if own[version] is not None and name not in in_all]
        for version in range(len(names))
    ]
    if all(len(own) == 1 for own in of_one) and "Target" not in columns:
        layout.quoted.append("Target")
        for version, (column,) in zip(layout.versions.values(), of_one, strict=True):
            version["Target"] = column
            columns.pop(column, None)
    for name in in_all:
        del columns[name]
    _add_positions(layout, columns)
    phrases = [name for name in columns if name in texts and mean_words(texts[name]) > 1.5]
    is_piece = starts_in_lower_case(texts[main]) or not ends_sentences(texts[main])
    if phrases and is_piece and not is_named(main, "sentence") and not layout.quoted:
        layout.doubts.append(
            f'"{main}" may hold only a part of each sentence, since {", ".join(phrases)} hold '
            'phrases too. If so, list the parts in order under "sentence".'
        )
    return layout


def _add_positions(layout: Layout, columns: Cells) -> None:
    found = {
        name: cells.astype(int)
        for name, cells in columns.items()
        if is_named(name, "position") and cells.str.fullmatch("[0-9]{1,4}").all()
    }
    if not found or CRITICAL in columns:
        return
    base = 0 if any(own.min() == 0 or "0" in name for name, own in found.items()) else 1
    words = [sentences.str.split() for sentences in layout.sentences]

    def agreement(order: tuple[str, ...]) -> float:
        """The versions of an item have the same word at their positions."""
        picked = [
            [own[at - base : at - base + 1] for own, at in zip(version, found[name], strict=True)]
            for version, name in zip(words, order, strict=True)
        ]
        return sum(len(set(map(tuple, own))) == 1 for own in zip(*picked, strict=True))

    order = (next(iter(found)),) * len(words)
    if 1 < len(found) == len(words) <= MOST_VERSIONS_PAIRED:
        order, second, *_ = sorted(permutations(found), key=agreement, reverse=True)
        if agreement(order) <= agreement(second):
            layout.doubts.append(
                f"which of {', '.join(found)} belongs to which sentence cannot be told. Check "
                'them under "versions".'
            )
        for version, name in zip(layout.versions.values(), order, strict=True):
            version["position"] = name
    layout.counted[CRITICAL] = {
        "word": "position" if len(set(order)) > 1 else order[0],
        "counted_from": str(base),
    }
    room = min(
        (w.map(len) - found[name] + base - 1).min() for w, name in zip(words, order, strict=True)
    )
    for number, name in enumerate(SPILLOVER[: max(room, 0)], 1):
        layout.counted[name] = {"after": CRITICAL, "word": str(number)}
    for name in set(order):
        del columns[name]
