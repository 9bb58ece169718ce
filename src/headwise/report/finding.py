"""What the report says of one analysis."""

import re
from dataclasses import dataclass, field

from headwise.report.numbers import Table
from headwise.study.labels import Labels

_BRACKETS = re.compile(r" \((?:[^()]|\([^()]*\))*\bp [=<>](?:[^()]|\([^()]*\))*\)")


@dataclass
class Finding:
    title: str
    subject: str = ""
    labels: Labels = field(default_factory=Labels)
    unit: str = ""
    """Of a difference, such as bits."""
    omnibus: list[str] = field(default_factory=list)
    effects: list[str] = field(default_factory=list)
    """What a reader must see: the effects, and the null results that were asked about."""
    other: list[str] = field(default_factory=list)
    nulls: list[str] = field(default_factory=list)
    """The terms among `other` that were not significant."""
    remarks: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    leading: list[str] | None = None
    """Those of `effects` that may stand in the summary. Default: the first."""

    def headline(self) -> str:
        leading = self.effects[:1] if self.leading is None else self.leading
        return " ".join(_BRACKETS.sub("", text) for text in leading)
