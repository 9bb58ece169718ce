"""What a human row can be of: each word of the stimuli, or each sentence."""

import numpy as np
import pandas as pd

from headwise.plan.design import Design
from headwise.stimuli.words import split_words


def list_places(design: Design, by_word: bool) -> pd.DataFrame:
    """Return `row`, `text`, the word's `number` (0 for a sentence), the `word` or sentence itself,
    whether it is `last`, and `stimulus`, which is equal where a reader sees the same."""
    frame = design.frame
    if design.word_places:
        words = design.table.column(design.file.study.columns.whole)
        records = [(row, *design.word_places[row], words[row]) for row in frame.index]
    elif by_word:
        records = [
            (row, row, number, sentence[word.start : word.end] if word.known else "")
            for row, sentence in zip(frame.index, frame["sentence"], strict=True)
            for number, word in enumerate(split_words(sentence, design.marked.get(row, ())), 1)
        ]
    else:
        records = list(
            zip(frame.index, frame.index, [0] * len(frame), frame["sentence"], strict=True)
        )
    places = pd.DataFrame(records, columns=["row", "text", "number", "word"])
    seen = [
        places["row"].map(frame["sentence"]),
        places["row"].map(lambda row: design.contexts.get(row, "")),
    ]
    return places.assign(
        last=places["number"] == places.groupby("text")["number"].transform("max"),
        stimulus=places.groupby([*seen, "number"], sort=False).ngroup(),
    )


def find(known: pd.DataFrame, wanted: pd.DataFrame) -> np.ndarray:
    """Return the position in `known` of the first row that equals each wanted one, or -1."""
    wanted = wanted.set_axis(names := [str(n) for n in range(known.shape[1])], axis=1)
    first = known.set_axis(names, axis=1).assign(at=range(len(known))).drop_duplicates(names)
    return wanted.merge(first, "left", on=names)["at"].fillna(-1).to_numpy(int)


def shifted(places: pd.DataFrame, by: int) -> np.ndarray:
    """Return the place that lies `by` words later in each one's text, or -1."""
    own = places[["text", "number"]]
    return find(own, own.assign(number=own["number"] + by))


def take(values: pd.Series, positions: np.ndarray, index: pd.Index) -> pd.Series:
    """Position -1 gives a missing value."""
    return values.reset_index(drop=True).reindex(positions).set_axis(index)
