"""The report's content in order, which the page and the manuscript share."""

from dataclasses import dataclass, field
from pathlib import Path

from headwise.figures.specs import AlternativesFigure, Caption, MeansFigure
from headwise.files import read_json
from headwise.report import tables
from headwise.report.finding import Finding
from headwise.report.findings import accuracy_sentences, findings
from headwise.report.numbers import Table
from headwise.report.results import Results

SUMMARY_SENTENCES = 5


@dataclass
class Figure:
    name: str
    file: Path
    title: str | None
    caption: str
    number: int = 0

    @property
    def pixels(self) -> int:
        return int.from_bytes(self.file.read_bytes()[16:20])  # the width, from the PNG header


@dataclass
class Block:
    analysis: str
    finding: Finding
    figures: list[Figure] = field(default_factory=list)
    fits: list[str] = field(default_factory=list)


@dataclass
class Section:
    name: str | None
    blocks: list[Block]
    figures: list[Figure] = field(default_factory=list)
    """Those that belong to no finding."""
    leading_means: list[Table] = field(default_factory=list)
    """Of the measures that no analysis tells of."""
    tables: list[Table] = field(default_factory=list)


def outline(results: Results) -> list[Section]:
    plan, folder = results.plan, results.folder / "figures"
    captions = {name: Caption(**own) for name, own in read_json(folder / "captions.json").items()}
    named = [own.section for own in plan.analyses.values()]
    named += [own.section for own in captions.values()]
    sections = {
        name: Section(name, [Block(*own) for own in findings(results, name).items()])
        for name in dict.fromkeys([None, *named])
    }
    for name in sorted(captions, key=lambda name: _rank(results, name)):
        section, own = sections[captions[name].section], captions[name]
        fitting = [
            (score, n) for n, b in enumerate(section.blocks) if (score := _fit(results, name, b))
        ]
        home = section.blocks[max(fitting, key=lambda own: own[0])[1]] if fitting else section
        home.figures.append(Figure(name, folder / f"{name}.png", own.title, own.caption))
    in_order: list[Figure] = []
    for section in sections.values():
        in_order += [own for block in section.blocks for own in block.figures] + section.figures
    for number, figure in enumerate(in_order, 1):
        figure.number = number
    _place_fits(results, [block for section in sections.values() for block in section.blocks])
    for name in plan.measures:
        _place_means(results, name, sections)
    return list(sections.values())


def _rank(results: Results, name: str) -> int:
    """A finding shows its first figure, and folds the others."""
    order = ["effects_of_people", "gains", "bars", "lines"]
    spec = results.plan.figures[name]
    kind = {"effects": order[0], "gains": "gains"}.get(getattr(spec, "part", ""), spec.kind)
    return -1 if kind in ("shares", "scan") else order.index(kind) if kind in order else len(order)


def _fit(results: Results, name: str, block: Block) -> int:
    """How well a figure suits a finding: 0 for not at all."""
    spec, analysis = results.plan.figures[name], results.plan.analyses[block.analysis]
    if isinstance(spec, AlternativesFigure):
        return block.analysis in list(spec.measures)[1:]
    if hasattr(spec, "analysis"):
        return spec.analysis == block.analysis
    if (
        not isinstance(spec, MeansFigure)
        or spec.name != analysis.measure
        or analysis.alternative_to
    ):
        return 0
    ours, theirs = analysis.where, spec.where
    if any(not set(ours[key]) & set(theirs[key]) for key in ours.keys() & theirs.keys()):
        return 0
    is_map = spec.kind == "heatmap"
    return (
        1
        + 2 * sum(ours.get(key) == own for key, own in theirs.items())
        + (is_map == analysis.procedure.per_head)
    )


def _place_fits(results: Results, blocks: list[Block]) -> None:
    analyses = results.plan.analyses
    for key in results.fits:
        name = key.partition("/")[0]
        main = analyses[name].alternative_to
        alike = (
            b
            for b in blocks
            if b.analysis == name or (main and analyses[b.analysis].alternative_to == main)
        )
        next(alike).fits.append(key)


def _place_means(results: Results, name: str, sections: dict[str | None, Section]) -> None:
    plan, measure = results.plan, results.plan.measures[name].measure
    users = [own.section for own in plan.analyses.values() if name in own.measures]
    drawn = [own.section for own in plan.figures.values() if getattr(own, "name", "") == name]
    section = sections[None if None in users + drawn or not users + drawn else (users + drawn)[0]]
    (section.tables if users else section.leading_means).append(tables.means_table(results, name))
    if measure.is_accuracy:
        section.tables += filter(lambda own: own.rows, [tables.accuracy_table(results, name)])
    if measure.word_columns and not measure.per_word:
        section.tables.append(tables.word_list(results, name))


def summary(results: Results, sections: list[Section]) -> list[tuple[Block | None, str]]:
    """The main results, in a few sentences without their tests."""
    lines: list[tuple[Block | None, str]] = [(None, own) for own in accuracy_sentences(results)]
    for block in sections[0].blocks[: SUMMARY_SENTENCES - bool(lines)]:
        finding, status = block.finding, results.analyses[block.analysis][1].status
        nothing = (
            "See the finding."
            if finding.effects or finding.omnibus
            else "No effect was significant."
        )
        unsaid = {"failed": "This analysis failed.", "not_estimable": "Not estimable."}.get(
            status, nothing
        )
        lines.append((block, finding.headline() or unsaid))
    return lines
