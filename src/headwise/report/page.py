"""Assemble report.html: one file that needs no network."""

import base64
from pathlib import Path

import jinja2

from headwise.figures.specs import Caption, MeansFigure, TokensFigure
from headwise.files import Json, read_json
from headwise.report import tables
from headwise.report.findings import findings, reproduction_sentence
from headwise.report.method import method_paragraphs, works_to_cite
from headwise.report.results import Results
from headwise.selection import describe_cell
from headwise.stats.fit import RESIDUALS
from headwise.stats.reproduction import AGREEING, DISAGREEING


class Shown(Caption):
    name: str
    number: int
    png: str
    width: float


def render_page(results: Results) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    figures = _figures(results.folder / "figures")
    named = [own.section for own in results.plan.analyses.values()] + [f.section for f in figures]
    method = method_paragraphs(results)
    return template.render(
        plan=results.plan,
        results=results,
        sections=[_section(results, name, figures) for name in dict.fromkeys([None, *named])],
        reproduction=reproduction_sentence(results),
        verdict_classes=dict.fromkeys(AGREEING, "agrees") | dict.fromkeys(DISAGREEING, "differs"),
        cautions=_cautions(results),
        method=method,
        works=works_to_cite(method),
        tables=tables,
        residuals={
            name: base64.b64encode(file.read_bytes()).decode()
            for name, fit in results.fits.items()
            if fit.coefficients and (file := results.folder / "fits" / name / RESIDUALS).is_file()
        },
        describe_cell=describe_cell,
    )


def _figures(folder: Path) -> list[Shown]:
    listed = {n: Caption(**own) for n, own in read_json(folder / "captions.json").items()}
    order = list(dict.fromkeys([None, *(figure.section for figure in listed.values())]))
    figures: list[Shown] = []
    for name in sorted(listed, key=lambda name: order.index(listed[name].section)):
        image = (folder / f"{name}.png").read_bytes()
        shown = Shown(
            **dict(listed[name]),
            name=name,
            number=len(figures) + 1,
            png=base64.b64encode(image).decode(),
            width=0.6 * int.from_bytes(image[16:20]),  # from the PNG header
        )
        figures.append(shown)
    return figures


def _section(results: Results, name: str | None, figures: list[Shown]) -> Json:
    plan = results.plan
    users = [(used, own.section) for own in plan.analyses.values() for used in own.measures]
    analysed = {measure for measure, _ in users}
    listed = (own for own in plan.figures.values() if isinstance(own, MeansFigure | TokensFigure))
    users += [(own.name, own.section) for own in listed]

    def home(measure: str) -> str | None:
        sections = [section for used, section in users if used == measure]
        return None if None in sections or not sections else sections[0]

    here = {key: own.measure for key, own in plan.measures.items() if home(key) == name}
    means = {key: tables.means_table(results, key) for key in here}
    # Where there is no test to tell of, or shortcuts to beat, the means are the finding.
    leading = [key for key, own in here.items() if key not in analysed or own.is_accuracy]
    listing = [key for key, own in here.items() if own.word_columns and not own.per_word]
    return {
        "name": name,
        "findings": findings(results, name),
        "leading_means": [means.pop(key) for key in leading],
        "accuracy": [tables.accuracy_table(results, k) for k, m in here.items() if m.is_accuracy],
        "word_lists": [tables.word_list(results, key) for key in listing],
        "figures": [figure for figure in figures if figure.section == name],
        "fits": [
            key for key in results.fits if plan.analyses[key.partition("/")[0]].section == name
        ],
        "means": list(means.values()),
    }


def _cautions(results: Results) -> dict[str, list[str]]:
    """Return each caution once, with the fits or jobs that it concerns."""
    concerned: dict[str, list[str]] = {}
    others = [
        (name, own) for name, (_, own) in results.analyses.items() if name not in results.fits
    ]
    for name, result in [*results.every_fit(), *others]:
        for text in filter(None, [result.reason, *result.cautions]):
            concerned.setdefault(text, []).append(name)
    for job in results.jobs.values():
        if job.caution:
            concerned.setdefault(job.caution, []).append(job.model)
    return concerned
