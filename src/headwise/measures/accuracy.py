"""Whether the fine-tuned classifier is right."""

from typing import Literal

import pandas as pd

from headwise.measures.answers import Answers
from headwise.measures.base import Measure


class Accuracy(Measure):
    kind: Literal["accuracy"]

    quantity = "Accuracy"
    binary = True
    of_classifier = True

    def unit(self) -> str:
        return "Accuracy (%)"

    def phrase(self) -> str:
        return "accuracy on the test sentences"

    def values(self, answers: Answers) -> pd.DataFrame:
        frame = answers.frame
        flags = frame["flags"] if answers.run.epoch else (frame["flags"] + " chance").str.strip()
        return frame.assign(flags=flags, value=(frame["outcome"] == "correct").astype(float))
