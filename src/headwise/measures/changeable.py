"""What the measures share that can be taken under interventions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from headwise.measures.base import Measure
from headwise.study.fields import OneOrMore, Text
from headwise.study.interventions import NONE, Intervention

if TYPE_CHECKING:
    from headwise.measures.answers import Answer
    from headwise.models.spec import ModelSpec, Numbers

INTERVENTION = "intervention"


class Changeable(Measure):
    interventions: OneOrMore[Text] | None = None
    """It is also taken under each of these."""
    changes: SkipJsonSchema[dict[str, Intervention]] = Field(default={})
    """Those entries of the study, set by the check."""

    def factors(self) -> dict[str, list[str]]:
        fixed = [name for name in self.changes if name not in self.swept()]
        return {INTERVENTION: [NONE, *fixed]} if self.changes else {}

    def swept(self) -> list[str]:
        return [name for name, own in self.changes.items() if own.sweeps]

    def changed_value(self, answer: Answer, parts: Sequence[Numbers]) -> float:
        """`parts` has, for each request, what a changed model gives where it is read."""
        raise NotImplementedError

    def method(self, models: Sequence[ModelSpec]) -> list[str]:
        return [f"Under {name}, {own.describe()}." for name, own in self.changes.items()]
