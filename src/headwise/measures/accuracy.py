"""Whether the fine-tuned classifier is right."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from headwise.measures.answers import Answer, Answers
from headwise.measures.changeable import Changeable
from headwise.models.spec import Numbers


class Accuracy(Changeable):
    kind: Literal["accuracy"]

    quantity = "Accuracy"
    binary = True
    of_classifier = True

    def unit(self) -> str:
        return "Accuracy (%)"

    def phrase(self) -> str:
        return "accuracy on the test sentences"

    def usual_epochs(self, epochs: list[str]) -> list[str]:
        return epochs[:1] if self.changes else epochs

    def changed_value(self, answer: Answer, parts: Sequence[Numbers]) -> float:
        return float(parts[0][1])

    def values(self, answers: Answers) -> pd.DataFrame:
        frame = answers.frame
        flags = frame["flags"] if answers.run.epoch else (frame["flags"] + " chance").str.strip()
        return frame.assign(flags=flags, value=(frame["outcome"] == "correct").astype(float))
