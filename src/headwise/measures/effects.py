"""A measure's values under interventions, and the table of a sweep over heads."""

import numpy as np
import pandas as pd

from headwise.measures.answers import Answers
from headwise.measures.changeable import Changeable
from headwise.models.spec import ModelSpec, Numbers


def changed_values(
    measure: Changeable, answers: Answers, untouched: Numbers, count: int
) -> Numbers:
    """Return row × variant. Each answer starts with the untouched model's, from the same job, so
    that what an intervention cannot reach has an effect of exactly zero."""
    values = np.repeat(untouched[:, None], count, axis=1)
    for own, answer in zip(values, answers.by_row(), strict=True):
        if answer.link.changed:
            parts = [answers.numbers[key].reshape(1 + count, -1) for key in answer.link.changed]
            first, *others = (
                measure.changed_value(answer, each) for each in zip(*parts, strict=True)
            )
            own[:] = others if measure.binary else own + np.subtract(others, first)
    return values


def effect_table(measure: Changeable, answers: Answers, model: ModelSpec) -> pd.DataFrame:
    frame = measure.values(answers)
    untouched = frame.pop("value").to_numpy()
    values = changed_values(measure, answers, untouched, model.layers * model.heads)
    observation, layer, head = np.indices((len(frame), model.layers, model.heads)).reshape(3, -1)
    effects = (values - untouched[:, None]).ravel()
    return frame.iloc[observation].assign(
        layer=layer + 1, head=head + 1, value=values.ravel(), effect=effects
    )
