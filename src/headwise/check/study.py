"""Check a whole study, and return the plan from which Snakemake builds its jobs."""

from dataclasses import dataclass
from pathlib import Path

from headwise.check.alternatives import check_alternatives
from headwise.check.analyses import plan_analysis
from headwise.check.design import Design, read_design
from headwise.check.dumps import INPUTS_PER_SHARD, Dumps
from headwise.check.encoding import describe_models
from headwise.check.figures import plan_figures
from headwise.check.measures import DUMP_KINDS, MeasurePlan, plan_measure
from headwise.check.published import plan_published
from headwise.check.scope import Run
from headwise.check.training import plan_training
from headwise.files import Json
from headwise.problems import Findings, InputError
from headwise.study.load import StudyFile, load_study
from headwise.tokens.model_card import ModelCard


@dataclass
class Checked:
    plan: Json
    design: Design
    measures: dict[str, MeasurePlan]


def check_study(path: Path, shard_size: int = INPUTS_PER_SHARD) -> Checked:
    """Raise InputError, with every problem that can be found, unless the study can run."""
    findings = Findings()
    try:
        file = load_study(path, findings)
        cards = describe_models(file)
        return check_design(read_design(file), cards, shard_size)
    except InputError as error:
        if error.problems != findings.errors:
            findings.absorb(error)
        raise InputError(findings.errors) from None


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
    planned = {n: plan_measure(design, n, cards, test_rows, dumps) for n in study.measures}
    measures = {name: plan for name, plan in planned.items() if plan}
    attempted = {name: plan_analysis(design, name, measures) for name in study.analyses}
    analyses = {name: plan for name, plan in attempted.items() if plan}
    check_alternatives(design, analyses)
    figures = plan_figures(design, measures, dumps)
    published = study.published and plan_published(design, study.published, measures, analyses)
    _refuse_names_alike(file)
    file.findings.raise_errors()

    jobs = dumps.plan(design, cards, shard_size)
    for measure in measures.values():
        kind = DUMP_KINDS.get(measure.spec.kind, "")
        measure.job["runs"] = dumps.sources(measure.scope.runs, kind)
    for figure in figures.values():
        for matrix in figure.get("matrices", []):
            matrix["run"] = dumps.sources([Run(**matrix["run"])], "matrix")[0]
    plan = {
        "name": file.path.stem,
        "title": study.title or file.path.stem,
        "description": study.description,
        "device": study.device,
        "precision": study.precision,
        "stimuli": _describe_stimuli(design),
        "models": {label: card.for_jobs() for label, card in cards.items()},
        "parameters": {label: card.parameters for label, card in cards.items()},
        "training": training,
        "dumps": jobs,
        "measures": {name: measure.job for name, measure in measures.items()},
        "analyses": analyses,
        "figures": figures,
        "published": published,
        "warnings": [
            {"file": Path(problem.file).name, "place": problem.place, "message": problem.message}
            for problem in file.findings.warnings
        ],
    }
    return Checked(plan, design, measures)


def _describe_stimuli(design: Design) -> Json:
    return {
        "file": design.path.name,
        "read_as": design.table.read_as,
        "rows": len(design.frame),
        "sentences": int(design.frame["sentence"].nunique()),
        "items": int(design.frame["item"].nunique()),
        "factors": design.file.study.factors,
        "table": design.store("stimuli", design.frame.reset_index()),
    }


def _refuse_names_alike(file: StudyFile) -> None:
    """Names become files, and the usual disks of macOS and Windows ignore letter case."""
    for section in ("models", "measures", "analyses", "figures"):
        seen: dict[str, str] = {}
        for name in getattr(file.study, section):
            if (other := seen.setdefault(name.casefold(), name)) != name:
                file.error((section, name), f'differs from "{other}" only in case. Rename one.')
