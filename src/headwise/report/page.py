"""Assemble report.html: one file that needs no network."""

import base64
from pathlib import Path

import jinja2

from headwise.files import Json, read_json
from headwise.report import tables
from headwise.report.findings import findings, reproduction_sentence
from headwise.report.method import method_paragraphs, works_to_cite
from headwise.report.results import Results
from headwise.selection import describe_cell
from headwise.stats.reproduction import AGREEING, DISAGREEING


def render_page(results: Results) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    figures = _figures(results.folder / "figures")
    named = [part["section"] for part in [*results.plan["analyses"].values(), *figures]]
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
        describe_cell=describe_cell,
    )


def _figures(folder: Path) -> list[Json]:
    listed = read_json(folder / "captions.json")
    order = list(dict.fromkeys([None, *(figure["section"] for figure in listed.values())]))
    figures: list[Json] = []
    for name in sorted(listed, key=lambda name: order.index(listed[name]["section"])):
        image = (folder / f"{name}.png").read_bytes()
        width = int.from_bytes(image[16:20])  # from the PNG header
        encoded = {"name": name, "png": base64.b64encode(image).decode(), "width": width * 0.6}
        figures.append(listed[name] | encoded | {"number": len(figures) + 1})
    return figures


def _section(results: Results, name: str | None, figures: list[Json]) -> Json:
    analyses, measures = results.plan["analyses"], results.plan["measures"]
    own = [key for key, analysis in analyses.items() if analysis["section"] == name]

    def home(measure: str) -> str | None:
        users = [*analyses.values(), *results.plan["figures"].values()]
        sections = [user["section"] for user in users if user["measure"] == measure]
        return None if None in sections or not sections else sections[0]

    means = {key: tables.means_table(results, key) for key in measures if home(key) == name}
    analysed = {analysis["measure"] for analysis in analyses.values()}
    # Where there is no test to tell of, or shortcuts to beat, the means are the finding.
    leading = [key for key in means if key not in analysed or measures[key]["kind"] == "accuracy"]
    return {
        "name": name,
        "findings": findings(results, name),
        "leading_means": [means.pop(key) for key in leading],
        "figures": [figure for figure in figures if figure["section"] == name],
        "fits": [key for key in own if results.kind(key) != "scan"],
        "means": list(means.values()),
    }


def _cautions(results: Results) -> dict[str, list[str]]:
    """Return each caution once, with the fits or jobs that it concerns."""
    concerned: dict[str, list[str]] = {}
    scans = [(name, fit) for name, fit in results.fits.items() if results.kind(name) == "scan"]
    for name, fit in [*results.every_fit(), *scans]:
        for text in filter(None, [fit.get("reason"), *fit["cautions"]]):
            concerned.setdefault(text, []).append(name)
    for job in results.jobs:
        if "caution" in job:
            concerned.setdefault(job["caution"], []).append(job["model"])
    return concerned
