"""A checked study: all that its jobs and its report are made from."""

from collections.abc import Mapping
from pathlib import Path

from headwise.analyses.registry import AnyProcedure
from headwise.figures.specs import AnyFigure
from headwise.jobs.forward import AnyDump
from headwise.measures.sources import PlannedMeasure
from headwise.models.spec import Device, ModelSpec, Precision, Recipe
from headwise.problems import Problem
from headwise.study.labels import Label
from headwise.study.schema import Published, Training
from headwise.typed import Typed

Revisions = Mapping[tuple[str, str | None], str]
"""The commit that a hub name and the revision asked for stand for."""


class PlannedStimuli(Typed):
    file: str
    read_as: str
    rows: int
    sentences: int
    items: int
    factors: dict[str, list[str]]
    table: str
    marks: str
    """Where each measure's regions lie in each row."""
    contexts: bool
    by_word: bool


class PlannedModel(Typed):
    spec: ModelSpec
    source: str
    """A hub name, or an absolute folder."""
    asked: str | None
    """The revision that the study names."""
    parameters: int
    numbers: dict[str, float]
    start_token: str | None
    adds_space: bool
    """Its tokenizer puts a space before the first word, whatever the study says."""

    def shape(self) -> str:
        spec = self.spec
        return f"{spec.layers} layers of {spec.heads} heads" if spec.heads else "no attention"

    def facts(self) -> list[str]:
        counted = "about " * ("parameters" not in self.numbers)
        size = (
            f"{self.parameters / 1e6:,.0f} million" if self.parameters >= 1e6 else self.parameters
        )
        space = ", and its tokenizer puts a space before the first word" * self.adds_space
        return [
            f"{counted}{size} parameters, held in {self.spec.weights}",
            *[f"its start token is {self.start_token}{space}"] * bool(self.start_token),
        ]


class Overlap(Typed):
    """The test side's distinct values, and how many of them training also sees."""

    what: str
    test: int
    shared: int


class PlannedTraining(Typed):
    keys: Training
    recipe: Recipe
    examples: dict[str, str]
    tokens: dict[str, int]
    baselines: str
    sides: dict[str, int]
    overlap: list[Overlap]


class PlannedAnalysis(Typed):
    procedure: AnyProcedure
    measure: str
    """Its response, if that is a measure."""
    measures: list[str]
    """All that it reads."""
    columns: str
    where: dict[str, list[str]]
    title: str | None
    section: str | None
    alternative_to: str | None


class Plan(Typed):
    name: str
    title: str
    description: str | None
    device: Device
    precision: Precision
    gpu_type: str | None
    gpu_memory: float | None
    stimuli: PlannedStimuli
    labels: dict[str, Label]
    models: dict[str, PlannedModel]
    training: PlannedTraining | None
    dumps: list[AnyDump]
    measures: dict[str, PlannedMeasure]
    analyses: dict[str, PlannedAnalysis]
    figures: dict[str, AnyFigure]
    published: Published | None
    warnings: list[Problem]
    sha256: dict[str, str]
    """Of the study file, its stimuli and then its human tables."""
    versions: dict[str, str]

    def revisions(self) -> Revisions:
        return {(own.source, own.asked): own.spec.revision for own in self.hub_models().values()}

    def hub_models(self) -> dict[str, PlannedModel]:
        return {k: own for k, own in self.models.items() if not Path(own.source).is_absolute()}


def alternative_sets(analyses: dict[str, PlannedAnalysis]) -> dict[str, list[str]]:
    """Return, for each analysis that has alternatives, itself and then them."""
    sets: dict[str, list[str]] = {}
    for name, analysis in analyses.items():
        if main := analysis.alternative_to:
            sets.setdefault(main, [main]).append(name)
    return sets
