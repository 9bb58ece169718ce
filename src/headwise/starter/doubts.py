"""The plain tests that a guessed study must pass before `init` approves it."""

import pandas as pd

from headwise.plan.study import Checked
from headwise.starter.cells import mean_words


def failed_tests(checked: Checked) -> list[str]:
    design, failed = checked.design, []
    frame = design.frame.drop(list(design.fillers))
    if mean_words(frame["sentence"].drop_duplicates()) < 1.5:
        failed.append(
            "the sentences have one word each. If a row is one word of a text, name the columns "
            'as "columns: {word: …, item: …}". If a sentence is spread over columns, list them '
            'under "sentence".'
        )
    regions = [spans for own in checked.measures.values() for spans in own.rows.spans.values()]
    seen = [
        (sentence, design.contexts.get(row), *(spans.get(row) for spans in regions))
        for row, sentence in zip(frame.index, frame["sentence"], strict=True)
    ]
    inputs = pd.Series(pd.factorize(pd.Series(seen))[0], frame.index)
    for factor in design.factors:
        by_level = inputs.groupby([frame["item"], frame[factor]]).agg(frozenset).groupby(level=0)
        if by_level.size().max() > 1 and by_level.nunique().max() == 1:
            failed.append(
                f"the levels of {factor} have the same text, context and regions in every item. "
                'Name the column in which they differ, under "sentence" or "context", or remove '
                "the factor."
            )
    return failed
