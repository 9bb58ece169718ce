"""The figures as planned, each with all that decides its look."""

from typing import Annotated, Literal

from pydantic import Field

from headwise.measures.registry import AnyMeasure
from headwise.models.spec import ModelSpec, Run
from headwise.typed import Typed


class _Figure(Typed):
    title: str | None = None
    section: str | None = None


class _OfMeasure(_Figure):
    name: str
    measure: AnyMeasure
    levels: dict[str, list[str]]


class MeansFigure(_OfMeasure):
    kind: Literal["bars", "lines", "profile", "sentence", "heatmap"]
    by: list[str]
    where: dict[str, list[str]]
    of_models: dict[str, dict[str, str]] = Field(default={})
    """Columns that follow from the model, such as its training step."""
    examples: dict[str, str] = Field(default={})
    """One sentence's words in each region."""
    text: str = ""
    """The letters of any sentences that it shows, for the choice of fonts."""

    def reads(self) -> list[str]:
        table = {"profile": "words", "sentence": "words", "heatmap": "heads"}.get(
            self.kind, "measures"
        )
        return [f"{table}/{self.name}.parquet"]


class Matrix(Typed):
    """One sentence's attention between every two tokens."""

    run: Run
    model: ModelSpec
    sentence: str
    tokens: list[str]
    words: list[str]
    token_words: list[int]
    key: str
    dumps: list[str] = Field(default=[])


class TokensFigure(_OfMeasure):
    kind: Literal["tokens"] = "tokens"
    matrices: list[Matrix]

    def reads(self) -> list[str]:
        return [dump for matrix in self.matrices for dump in matrix.dumps]


class ScanFigure(_OfMeasure):
    kind: Literal["scan"] = "scan"
    analysis: str

    def reads(self) -> list[str]:
        return [f"fits/{self.analysis}/heads.tsv"]


class CoefficientsFigure(_OfMeasure):
    kind: Literal["coefficients"] = "coefficients"
    analysis: str

    def reads(self) -> list[str]:
        return [f"fits/{self.analysis}/fit.json"]


class EffectsFigure(_OfMeasure):
    kind: Literal["effects"] = "effects"

    def reads(self) -> list[str]:
        return [f"effects/{self.name}.parquet"]


class SharesFigure(_Figure):
    kind: Literal["shares", "against_attention"]
    analysis: str
    labels: list[str]

    def reads(self) -> list[str]:
        return [f"fits/{self.analysis}/scan.json"]


class AlternativesFigure(_Figure):
    kind: Literal["alternatives"] = "alternatives"
    measures: dict[str, AnyMeasure]
    """The measure of an analysis, and then of each alternative to it."""
    levels: dict[str, list[str]]

    def reads(self) -> list[str]:
        return [f"fits/{name}/fit.json" for name in self.measures]


class HumanFigure(_Figure):
    kind: Literal["human"] = "human"
    part: Literal["slopes", "relation", "gains", "effects", "items"]
    analysis: str
    response: str
    labels: list[str]
    """All of the study's text that it may show, for the choice of fonts."""

    def reads(self) -> list[str]:
        return [f"fits/{self.analysis}/fit.json"]


class LossFigure(_Figure):
    kind: Literal["loss"] = "loss"
    models: list[str]

    def reads(self) -> list[str]:
        return ["loss.tsv"]


AnyFigure = Annotated[
    MeansFigure
    | TokensFigure
    | ScanFigure
    | AlternativesFigure
    | CoefficientsFigure
    | EffectsFigure
    | SharesFigure
    | HumanFigure
    | LossFigure,
    Field(discriminator="kind"),
]


class Caption(Typed):
    title: str | None
    section: str | None
    caption: str
