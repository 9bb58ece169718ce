"""Check a whole study, and return the plan from which Snakemake builds its jobs."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from headwise.figures.specs import TokensFigure
from headwise.files import file_sha256
from headwise.human.join import People
from headwise.models.requests import AttentionMatrix
from headwise.plan.analyses import check_alternatives, plan_analysis
from headwise.plan.design import Design, read_design
from headwise.plan.dumps import INPUTS_PER_SHARD, Dumps
from headwise.plan.encoding import describe_models
from headwise.plan.figures import plan_figures
from headwise.plan.labels import check_labels
from headwise.plan.measures import CheckedMeasure, ask_models, locate_measure
from headwise.plan.model_numbers import check_names
from headwise.plan.plan import Plan, PlannedModel, PlannedStimuli, Revisions
from headwise.plan.published import plan_published
from headwise.plan.training import plan_training
from headwise.problems import Findings, InputError, Problem
from headwise.study.load import StudyFile, load_study
from headwise.tokens.model_card import ModelCard


@dataclass
class Checked:
    plan: Plan
    design: Design
    measures: dict[str, CheckedMeasure]


def check_study(
    path: Path, shard_size: int = INPUTS_PER_SHARD, revisions: Revisions | None = None
) -> Checked:
    """Raise InputError, with every problem that can be found, unless the study can run."""
    findings = Findings()
    try:
        file = load_study(path, findings)
        cards = describe_models(file, revisions or {})
        checked = check_design(read_design(file), cards, shard_size)
    except InputError as error:
        if error.problems != findings.errors:
            findings.absorb(error)
        raise InputError(findings.errors) from None
    for own in dict.fromkeys([path, checked.design.path, *checked.design.human_files]):
        name = own.name if own.name not in checked.plan.sha256 else f"{own.parent.name}/{own.name}"
        checked.plan.sha256[name] = file_sha256(own)
    checked.plan.versions = {
        **{name: version(name) for name in ("headwise", "snakemake", "tokenizers")},
        "transformers (tokenizing)": version("transformers"),
    }
    return checked


def check_design(
    design: Design, cards: dict[str, ModelCard], shard_size: int = INPUTS_PER_SHARD
) -> Checked:
    file, study = design.file, design.file.study
    wheres = [measure.where for measure in study.measures.values()]
    for where in [{}] if study.training or not wheres else wheres:
        design.check_levels(where)
    training, test_rows = None, None
    if study.training:
        training, test_rows = plan_training(design, study.training, cards) or (None, None)
    if not study.measures and not any(key[0] == "measures" for key in file.lines if key[1:]):
        file.error(("measures",), "is empty. Add a measure, such as cost: {kind: surprisal}.")
    dumps = Dumps()
    check_names(design)
    check_labels(design)
    # Every region is found first, since all of them mark the words of a script without spaces.
    located = {name: locate_measure(design, name, test_rows) for name in study.measures}
    measures = {name: own for name, own in located.items() if own}
    for own in measures.values():
        ask_models(own, cards, dumps)
    people = People(design)
    attempted = {name: plan_analysis(design, name, measures, people) for name in study.analyses}
    analyses = {name: own for name, own in attempted.items() if own}
    check_alternatives(design, analyses)
    figures = plan_figures(design, measures, analyses, dumps)
    published = study.published and plan_published(design, study.published, measures, analyses)
    _refuse_names_alike(file)
    file.findings.raise_errors()

    jobs = dumps.plan(design, cards, shard_size)
    for figure in figures.values():
        for matrix in figure.matrices if isinstance(figure, TokensFigure) else []:
            matrix.dumps = dumps.files(matrix.run, [AttentionMatrix.dump])
    specs = {label: card.spec(study.precision) for label, card in cards.items()}
    plan = Plan(
        name=file.path.stem,
        title=study.title or file.path.stem,
        description=study.description,
        device=study.device,
        precision=study.precision,
        gpu_type=study.gpu_type,
        gpu_memory=study.gpu_memory,
        stimuli=_describe_stimuli(design, measures),
        labels=study.labels,
        models={
            label: PlannedModel(
                spec=specs[label],
                source=card.source,
                asked=file.models[label].keys.revision,
                parameters=card.size.parameters,
                numbers=file.models[label].numbers,
                start_token=card.start_token,
                adds_space=card.causal and card.tokenizer.adds_space,
            )
            for label, card in cards.items()
        },
        training=training,
        dumps=jobs,
        measures={name: own.planned(design, dumps, specs) for name, own in measures.items()},
        analyses=analyses,
        figures=figures,
        published=published,
        warnings=[Problem(Path(w.file).name, w.place, w.message) for w in file.findings.warnings],
        sha256={},
        versions={},
    )
    return Checked(plan, design, measures)


def _describe_stimuli(design: Design, measures: dict[str, CheckedMeasure]) -> PlannedStimuli:
    marks = [
        (name, row, region, *span)
        for name, own in measures.items()
        for region, spans in own.rows.spans.items()
        for row, span in sorted(spans.items())
    ]
    return PlannedStimuli(
        file=design.path.name,
        read_as=design.table.read_as,
        rows=len(design.frame),
        sentences=int(design.frame["sentence"].nunique()),
        items=int(design.frame["item"].nunique()),
        factors=design.file.study.factors,
        contexts=bool(design.contexts),
        by_word=bool(design.word_places),
        marks=design.store(
            "marks", pd.DataFrame(marks, columns=["measure", "row", "region", "start", "end"])
        ),
        table=design.store("stimuli", design.shown()),
    )


def _refuse_names_alike(file: StudyFile) -> None:
    """Names become files, and the usual disks of macOS and Windows ignore letter case."""
    for section in ("measures", "analyses", "figures"):
        seen: dict[str, str] = {}
        for name in getattr(file.study, section):
            if (other := seen.setdefault(name.casefold(), name)) != name:
                file.error((section, name), f'differs from "{other}" only in case. Rename one.')
