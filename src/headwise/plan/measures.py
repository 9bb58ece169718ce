"""Check each measure, and plan its forward passes and its way back to the table."""

from dataclasses import dataclass, field

import pandas as pd

from headwise.measures.answers import Link, Question
from headwise.measures.base import ForwardMeasure
from headwise.measures.of_tokens import ScoredMeasure
from headwise.measures.registry import AnyMeasure
from headwise.measures.sources import PlannedMeasure, RunDumps
from headwise.models.spec import ModelSpec
from headwise.plan.design import Design
from headwise.plan.dumps import Dumps
from headwise.plan.encoding import Start
from headwise.plan.rows import Rows
from headwise.plan.scope import Scope, measure_scope
from headwise.plan.sentences import Reader
from headwise.stats.design import input_column
from headwise.study.yaml_text import Key
from headwise.tokens.model_card import ModelCard

NOTABLE_DIFFERENCE = 0.05


@dataclass
class CheckedMeasure:
    measure: AnyMeasure
    scope: Scope
    rows: Rows
    """All the rows that it reads; a measure of items reads several for each of its own."""
    readers: dict[str, Reader] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    inputs: pd.DataFrame = field(default_factory=pd.DataFrame)
    """For each row, a number per model that is equal where the values must be."""
    questions: pd.Series = field(default_factory=pd.Series)
    """The same, of the whole sentence and for all models at once."""

    def planned(self, design: Design, dumps: Dumps, models: dict[str, ModelSpec]) -> PlannedMeasure:
        kinds = {
            model: {request.dump for own in reader.questions.values() for request in own.requests}
            for model, reader in self.readers.items()
        }
        return PlannedMeasure(
            measure=self.measure,
            models={label: models[label] for label in self.scope.levels["model"]},
            levels=self.scope.levels,
            outcomes=self.scope.outcomes,
            runs=[
                RunDumps(run=run, dumps=dumps.files(run, sorted(kinds.get(run.model, ()))))
                for run in self.scope.runs
            ],
            rows=design.store("rows", self.scope.rows),
            links=design.store("links", pd.DataFrame(self.links)),
            vocabularies={m: r.vocabulary for m, r in self.readers.items() if r.vocabulary},
        )


def locate_measure(design: Design, name: str, test_rows: list[int] | None) -> CheckedMeasure | None:
    measure, key = design.file.study.measures[name], ("measures", name)
    if measure.of_classifier and not design.file.study.training:
        message = 'needs a "training" block. Add one that names the label.'
        design.file.error(key, f"{measure.kind} {message}")
        return None
    design.reserve(measure.word_columns)
    if (scope := measure_scope(design, measure, test_rows, key)) is None:
        return None
    rows = Rows(design, key, scope.rows["row"].tolist())
    if isinstance(measure, ForwardMeasure):
        measure.check_rows(rows)
    design.mark_words(rows.spans.values())
    return CheckedMeasure(measure.model_copy(), scope, rows)


def ask_models(checked: CheckedMeasure, cards: dict[str, ModelCard], dumps: Dumps) -> None:
    rows = checked.rows
    if isinstance(checked.measure, ForwardMeasure):
        _read_with_each(checked, checked.measure, rows, cards, dumps)
    else:
        for model in checked.scope.levels["model"]:
            checked.links += _links(rows, model, dict.fromkeys(rows.numbers, Question([])), {})
    _number_inputs(checked, rows.design)
    if checked.measure.per_item:
        checked.scope.keep_one_row_per_item()


def _number_inputs(checked: CheckedMeasure, design: Design) -> None:
    frame, training = design.frame.loc[checked.rows.numbers], design.file.study.training
    whole = frame["sentence"].copy()
    if checked.measure.of_classifier and training and design.table.has(training.label):
        whole += "\t" + design.table.column(training.label)
    if checked.measure.per_item:
        whole = frame["item"]
    seen = dict.fromkeys(checked.scope.levels["model"], whole)
    for model, reader in {} if checked.measure.per_item else checked.readers.items():
        causal, measure = reader.card.causal, checked.measure
        corrected = isinstance(measure, ScoredMeasure) and measure.word_boundary
        starts = frozenset(reader.card.tokenizer.word_initial_ids if corrected else ())
        own = {row: q.identity(causal, starts) for row, q in reader.questions.items() if q.requests}
        seen[model] = pd.Series(own, frame.index, dtype=str).fillna(
            frame.index.to_series().astype(str)
        )
        asked = {row: q.identity(False, ()) for row, q in reader.questions.items()}
        whole = whole + pd.Series(asked, frame.index, dtype=str).fillna("")
    numbers = {input_column(model): pd.factorize(own)[0] for model, own in seen.items()}
    checked.inputs = pd.DataFrame(numbers, frame.index)
    checked.questions = pd.Series(pd.factorize(whole)[0], frame.index)


def _read_with_each(
    checked: CheckedMeasure,
    measure: ForwardMeasure,
    rows: Rows,
    cards: dict[str, ModelCard],
    dumps: Dumps,
) -> None:
    runs = checked.scope.runs
    trained = any(run.epoch for run in runs)
    start = _input_start(rows.design, measure, trained, rows.key)
    measure.bos, measure.space_first_word = start
    for model in filter(cards.__contains__, checked.scope.levels["model"]):
        reader = checked.readers[model] = Reader(rows, cards[model], start, trained)
        reader.ask(measure)
        shared = ["tokens_differ"] if _warn_of_confounds(reader) else []
        flags = {row: reader.flags[row] + shared for row in reader.questions}
        checked.links += _links(rows, model, reader.questions, flags)
        for run in runs:
            if run.model == model:
                dumps.ask(run, (r for own in reader.questions.values() for r in own.requests))


def _links(
    rows: Rows, model: str, questions: dict[int, Question], flags: dict[int, list[str]]
) -> list[Link]:
    items = dict(zip(rows.numbers, rows.items, strict=True))
    return [
        Link(
            row=row,
            model=model,
            item=items[row],
            label=rows.labels.get(row, ""),
            flags=" ".join([*rows.design.flags.get(row, []), *flags.get(row, [])]),
            keys=[request.key for request in question.requests],
            regions=[list(tokens) for tokens in question.regions],
            words=question.words.texts,
            unknown_words=question.words.unknown,
            token_words=question.words.of_tokens,
        )
        for row, question in questions.items()
    ]


def _input_start(design: Design, measure: ForwardMeasure, trained: bool, key: Key) -> Start:
    """A trained model's input is built as in its training."""
    training = design.file.study.training
    usual = Start(training.bos, training.space_first_word) if training else Start(True, False)
    given = (measure.bos, measure.space_first_word)
    for name, own, default in zip(Start._fields, given, usual, strict=True):
        if trained and own not in (None, default):
            design.file.error(
                (*key, name),
                f'differs from the training\'s "{name}", and a trained model is measured on input '
                'built as in its training. Remove it, or add "where: {epoch: 0}".',
            )
    return Start(
        *(default if own is None else own for own, default in zip(given, usual, strict=True))
    )


def _warn_of_confounds(reader: Reader) -> bool:
    """Warn where a count of tokens differs between a factor's levels."""
    design, differences = reader.rows.design, []
    for name, counts in reader.counts.items():
        values = pd.Series(counts, dtype=float)
        for factor in design.factors:
            means = values.groupby(design.frame[factor].loc[values.index]).mean()
            if len(means) > 1 and means.max() - means.min() >= NOTABLE_DIFFERENCE:
                order = [level for level in design.file.study.factors[factor] if level in means]
                shown = ", ".join(f"{level} {means[level]:.2f}" for level in order)
                differences.append(f"{name} by {factor} ({shown})")
    if differences:
        design.file.warn(
            reader.rows.key,
            f"in {reader.card.label}, these means differ by condition and can pass for an effect: "
            f"{'; '.join(differences)}.",
        )
    return bool(differences)
