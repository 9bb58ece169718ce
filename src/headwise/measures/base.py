"""What a kind of measure must say of itself. Other code asks for these traits, never for a kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field

from headwise.study.fields import Block, Where

if TYPE_CHECKING:
    from headwise.measures.answers import Answer, Answers, Question
    from headwise.models.spec import ModelSpec
    from headwise.plan.rows import Rows
    from headwise.plan.sentences import Reader, Sentence


class Measure(Block, ABC):
    quantity: ClassVar[str]
    """The subject of a finding: "Surprisal" was higher for …"""
    binary: ClassVar[bool] = False
    signed: ClassVar[bool] = False
    """Zero means no preference, and so the sign means something."""
    per_item: ClassVar[bool] = False
    """It compares an item's rows, and has one value for them all."""
    per_word: ClassVar[bool] = False
    """Its `words` have a value for each word of the sentence."""
    word_columns: ClassVar[tuple[str, ...]] = ()
    """What its `words` add to the usual columns. Without any, it has no such table."""
    of_classifier: ClassVar[bool] = False
    """It judges the fine-tuned classifier: chance at epoch 0, with shortcuts to beat."""

    kind: str
    where: Where = Field(default={})
    """Only the rows, models and epochs that have these levels."""

    @abstractmethod
    def unit(self) -> str:
        """An axis label."""

    @abstractmethod
    def phrase(self) -> str:
        """A noun phrase, such as: surprisal of “Verb”."""

    def difference_unit(self) -> str:
        """What follows the size of a difference in a sentence."""
        unit = self.unit().rpartition("(")[2].removesuffix(")")
        return unit if unit.startswith("bits") else "points" * (unit == "%" and not self.binary)

    def phrase_without_head(self) -> str:
        return self.phrase()

    def method(self, models: Sequence[ModelSpec]) -> list[str]:
        """The sentences of a method section that say how it was taken."""
        return []

    def anchor(self) -> str | None:
        """The region on which its words are lined up in a figure."""
        return None

    def factors(self) -> dict[str, list[str]]:
        """The factors that it adds to the table's: each row has a value at each level."""
        return {}

    @property
    def is_accuracy(self) -> bool:
        """Whether it can be set against chance and the shortcuts."""
        return self.of_classifier and self.binary and not self.factors()

    def swept(self) -> list[str]:
        """The interventions under which it is taken for each head in turn."""
        return []

    @property
    def takes_long_texts(self) -> bool:
        return False

    def at(self, levels: Mapping[str, str]) -> Self:
        """The same measure at one level of each of those."""
        return self

    def usual_epochs(self, epochs: list[str]) -> list[str]:
        """Choose from a trained study's epochs, which come last first."""
        return epochs

    @abstractmethod
    def values(self, answers: Answers) -> pd.DataFrame:
        """Return `answers.frame` with `value`."""

    def words(self, answers: Answers) -> pd.DataFrame:
        raise NotImplementedError


class ForwardMeasure(Measure):
    """Taken from forward passes. The check calls `check_rows` once, `check_model` for each model
    and `ask` for each model and row. Later, `value` gets what each question was answered."""

    bos: bool | None = None
    """Start a causal model's input with its BOS token. Default: as in training, else true."""
    space_first_word: bool | None = None
    """Put a space before a causal model's first word. Default: as in training, else false."""

    @abstractmethod
    def check_rows(self, rows: Rows) -> None:
        """Name the regions and columns that it reads."""

    @abstractmethod
    def check_model(self, model: Reader) -> None: ...

    @abstractmethod
    def ask(self, sentence: Sentence) -> Question: ...

    def value(self, answer: Answer) -> float:
        return float(answer.numbers[0].item())

    def values(self, answers: Answers) -> pd.DataFrame:
        found = [self.value(answer) for answer in answers.by_row()]
        return answers.frame.assign(value=np.array(found, dtype=float))

    def method(self, models: Sequence[ModelSpec]) -> list[str]:
        if not any(model.causal for model in models):
            return super().method(models)
        start = "its start token" if self.bos else "no start token"
        space = "a space" if self.space_first_word else "no added space"
        return [
            f"A causal model's input began with {start} and {space} before the text.",
            *super().method(models),
        ]
