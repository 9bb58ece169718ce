"""Readable names for factors and their levels, in the report and the figures."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd
from pydantic import Field

from headwise.selection import Where
from headwise.study.fields import Block, Text


class Label(Block):
    name: Text | None = None
    """Of the factor."""
    levels: dict[Text, Text] = Field(default={})
    """Of any of its levels."""


@dataclass(frozen=True)
class Labels:
    given: Mapping[str, Label] = field(default_factory=dict)

    def name(self, factor: str) -> str:
        return self.given.get(factor, Label()).name or factor

    def level(self, factor: str, level: str) -> str:
        return self.given.get(factor, Label()).levels.get(level, level)

    def condition(self, factor: str, level: str) -> str:
        """A labelled level, or a model's name, speaks for itself."""
        own = self.given.get(factor, Label()).levels.get(level)
        return own or (level if factor == "model" else f"{self.name(factor)} = {level}")

    def cell(self, levels: Mapping[str, str]) -> str:
        return ", ".join(self.condition(factor, level) for factor, level in levels.items())

    def term(self, term: str) -> str:
        return " × ".join(map(self.name, term.split(":")))

    def levels(self, levels: Where) -> dict[str, list[str]]:
        return {self.name(f): [self.level(f, own) for own in each] for f, each in levels.items()}

    def frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        own = {f: frame[f].replace(label.levels) for f, label in self.given.items() if f in frame}
        return frame.assign(**own).rename(columns={factor: self.name(factor) for factor in own})
