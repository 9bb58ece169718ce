"""Assemble report.html: one file that needs no network."""

import base64
import hashlib
import re
from pathlib import Path

import jinja2

from headwise.problems import Problem
from headwise.report import tables
from headwise.report.findings import reproduction_sentence
from headwise.report.items import Stimuli
from headwise.report.method import method_paragraphs
from headwise.report.outline import Section, summary
from headwise.report.results import Results
from headwise.report.works import works_to_cite
from headwise.selection import describe_cell
from headwise.stats.fit import RESIDUALS
from headwise.stats.reproduction import AGREEING, DISAGREEING

EFFECTS_SHOWN = 4


def render_page(results: Results, sections: list[Section]) -> str:
    here = Path(__file__).parent
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["embedded"] = lambda file: base64.b64encode(file.read_bytes()).decode()
    template = environment.from_string((here / "page.html").read_text("utf-8"))
    method, stimuli = method_paragraphs(results), Stimuli(results)
    script = (here / "page.js").read_text("utf-8")
    files = {name: results.folder / "fits" / name / RESIDUALS for name in results.fits}
    return template.render(
        plan=results.plan,
        results=results,
        sections=sections,
        summary=summary(results, sections),
        example=stimuli.example(),
        item_view=stimuli.view(),
        reproduction=reproduction_sentence(results),
        verdict_classes=dict.fromkeys(AGREEING, "agrees") | dict.fromkeys(DISAGREEING, "differs"),
        cautions=_cautions(results),
        warnings=_merged(results.plan.warnings),
        method=method,
        works=works_to_cite(method),
        tables=tables,
        residuals={name: file for name, file in files.items() if file.is_file()},
        describe_cell=describe_cell,
        first_sentence=lambda text: re.split(r"(?<=[^.]{24}\.) (?=[A-Z])", text, maxsplit=1),
        shown=EFFECTS_SHOWN,
        style=(here / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _cautions(results: Results) -> dict[str, list[str]]:
    """Return each caution once, with the fits or jobs that it concerns."""
    concerned: dict[str, list[str]] = {}
    others = [(n, own) for n, (_, own) in results.analyses.items() if n not in results.fits]
    for name, result in [*results.every_fit(), *others]:
        for text in filter(None, [result.reason, *result.cautions]):
            concerned.setdefault(text, []).append(name)
    for job in results.jobs.values():
        if job.caution:
            concerned.setdefault(job.caution, []).append(job.model)
    return concerned


def _merged(warnings: list[Problem]) -> dict[str, list[Problem]]:
    """Every measure and model may say that one condition's sentences are longer."""
    longer = "Counts of tokens differ by condition, which can pass for an effect."
    merged: dict[str, list[Problem]] = {}
    for own in warnings:
        merged.setdefault(
            longer if "differ by condition" in own.message else own.message, []
        ).append(own)
    return merged
