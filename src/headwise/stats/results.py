"""What an analysis finds, and the columns of its tables."""

import math
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from headwise.typed import Typed

ALPHA = 0.05
_TEST = ["estimate", "se", "df", "statistic", "p"]
COEFFICIENT_COLUMNS = ["term", *_TEST, "ci_low", "ci_high", "meaning", "note"]
CONTRAST_COLUMNS = [
    *("family", "contrast", "within", *_TEST, "p_adjusted", "family_size"),
    *("ci_low", "ci_high", "note"),
]

Number = Annotated[
    float | None, AfterValidator(lambda value: value if math.isfinite(value or 0) else None)
]


class Comparison(Typed):
    """One Holm family."""

    compare: str
    within: list[str]


class Test(Typed):
    estimate: Number
    se: Number
    df: Number
    statistic: Number
    p: Number
    ci_low: Number
    ci_high: Number
    note: str

    @property
    def deciding_p(self) -> float | None:
        return self.p

    @property
    def significant(self) -> bool:
        return self.deciding_p is not None and self.deciding_p < ALPHA

    @property
    def positive(self) -> bool:
        return (self.estimate or 0) > 0


class Coefficient(Test):
    term: str
    meaning: str


class Contrast(Test):
    family: str
    family_size: int
    compare: str
    levels: list[str]
    contrast: str
    cell: dict[str, str]
    within: str
    p_adjusted: Number

    @property
    def deciding_p(self) -> float | None:
        return self.p_adjusted


class Cell(Typed):
    levels: dict[str, str]
    n: int
    mean: Number
    se: Number


class Step(Typed):
    """A formula that was tried and given up."""

    formula: str
    why: str


class Result(Typed):
    status: Literal["ok", "not_estimable", "failed"] = "ok"
    """It is not estimable where the data cannot support it, and has failed where R stopped."""
    reason: str = ""
    cautions: list[str] = Field(default=[])
    flags: list[str] = Field(default=[])
    versions: dict[str, str] = Field(default={})
    seed: int | None = None

    def failures(self) -> list[str]:
        return [self.reason] if self.status == "failed" else []


class Fit(Result):
    asked: str
    formula: str
    n: int
    method: str = ""
    groups: dict[str, int] = Field(default={})
    steps: list[Step] = Field(default=[])
    r_said: list[str] = Field(default=[])
    coefficients: list[Coefficient] = Field(default=[])
    contrasts: list[Contrast] = Field(default=[])
    cells: list[Cell] = Field(default=[])
    summary: str = ""
    follow_ups: list["Fit"] = Field(default=[])
    within: dict[str, str] = Field(default={})
    folder: str = ""
    """Of a follow-up, inside that of its analysis."""

    @property
    def logistic(self) -> bool:
        return "logistic" in self.method

    def failures(self) -> list[str]:
        return super().failures() + [text for part in self.follow_ups for text in part.failures()]

    def term(self, name: str) -> Coefficient | None:
        """A:B and B:A are one term."""
        parts = sorted(name.split(":"))
        return next(
            (own for own in self.coefficients if sorted(own.term.split(":")) == parts), None
        )


class StrongestHead(Typed):
    head: str
    estimate: float
    statistic: Number
    p_corrected: float


class ScannedTerm(Typed):
    term: str
    meaning: str
    surviving: list[str]
    strongest: StrongestHead | None


class ScanResult(Result):
    items: int
    heads: int = 0
    terms: list[ScannedTerm] = Field(default=[])
