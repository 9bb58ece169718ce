"""Check each measure, and plan its forward passes and its way back to the table."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import product

import pandas as pd

from headwise.measures.answers import Link, Question
from headwise.measures.base import ForwardMeasure
from headwise.measures.changeable import INTERVENTION, Changeable
from headwise.measures.of_tokens import ScoredMeasure
from headwise.measures.registry import AnyMeasure
from headwise.measures.sources import PlannedMeasure, RunDumps
from headwise.models.spec import ModelSpec
from headwise.plan.design import Design
from headwise.plan.dumps import Dumps
from headwise.plan.encoding import Start
from headwise.plan.intervened import intervene
from headwise.plan.interventions import attach
from headwise.plan.rows import Rows
from headwise.plan.scope import Scope, measure_scope
from headwise.plan.sentences import Reader
from headwise.stats.design import QUESTION, input_column
from headwise.study.interventions import NONE
from headwise.study.yaml_text import Key
from headwise.tokens.model_card import ModelCard

NOTABLE_DIFFERENCE = 0.05

Levels = tuple[str, ...]


@dataclass
class CheckedMeasure:
    measure: AnyMeasure
    scope: Scope
    rows: Rows
    """All the rows that it reads; a measure of items reads several for each of its own."""
    readers: dict[str, Reader] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    asked: dict[tuple[str, Levels], dict[int, Question]] = field(default_factory=dict)
    """By model, and by the levels of the factors that the measure adds."""
    inputs: pd.DataFrame = field(default_factory=pd.DataFrame)
    """For each row and those levels, a number per model that is equal where the values must be;
    and QUESTION, the same of the whole sentence and for all models at once."""

    @property
    def variants(self) -> list[Levels]:
        """Under a sweep too, although its rows are in a table of their own."""
        return list(product(*self._with_sweeps().values()))

    @property
    def untouched(self) -> list[Levels]:
        has_changes = INTERVENTION in self.scope.variants
        return [levels for levels in self.variants if not has_changes or levels[-1] == NONE]

    def _with_sweeps(self) -> dict[str, list[str]]:
        variants, swept = self.scope.variants, self.measure.swept()
        return {name: own + swept * (name == INTERVENTION) for name, own in variants.items()}

    def as_swept(self) -> "CheckedMeasure":
        """Return it as a scan sees it: untouched, or with one head changed."""
        own = {INTERVENTION: [NONE, *self.measure.swept()]}
        scope = replace(
            self.scope, levels=self.scope.levels | own, variants=self.scope.variants | own
        )
        return replace(self, scope=scope)

    def planned(self, design: Design, dumps: Dumps, models: dict[str, ModelSpec]) -> PlannedMeasure:
        kinds: dict[str, set[str]] = defaultdict(set)
        for (model, _), questions in self.asked.items():
            kinds[model] |= {
                r.dump for own in questions.values() for r in [*own.requests, *own.changed]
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
    attach(design, name, measure)
    if (scope := measure_scope(design, measure, test_rows, key)) is None:
        return None
    rows = Rows(design, key, scope.rows["row"].tolist())
    if isinstance(measure := measure.model_copy(), ForwardMeasure):
        measure.check_rows(rows)
    design.mark_words(rows.spans.values())
    return CheckedMeasure(measure, scope, rows)


def ask_models(checked: CheckedMeasure, cards: dict[str, ModelCard], dumps: Dumps) -> None:
    rows = checked.rows
    if isinstance(checked.measure, ForwardMeasure):
        _read_with_each(checked, checked.measure, rows, cards, dumps)
    else:
        for model, levels in product(checked.scope.levels["model"], checked.untouched):
            questions = checked.asked[model, levels] = dict.fromkeys(rows.numbers, Question([]))
            checked.links += _links(rows, model, questions, {}, levels)
    if isinstance(checked.measure, Changeable) and checked.measure.changes:
        for model in filter(cards.__contains__, checked.scope.levels["model"]):
            intervene(checked, checked.measure, cards[model], dumps)
    _number_inputs(checked, rows.design)
    if checked.measure.per_item:
        checked.scope.keep_one_row_per_item()


def _number_inputs(checked: CheckedMeasure, design: Design) -> None:
    rows, measure, training = checked.rows.numbers, checked.measure, design.file.study.training
    texts = [design.frame["sentence"].loc[rows], map(design.contexts.get, rows)]
    if measure.of_classifier and training and design.table.has(training.label):
        texts.append(design.table.column(training.label).loc[rows])
    whole = list(checked.rows.items if measure.per_item else zip(*texts, strict=True))
    keys = [(row, own, levels) for levels in checked.variants for row, own in zip(rows, whole)]  # noqa: B905
    seen: dict[str, list[object]] = {QUESTION: [own for _, own, _ in keys]}
    for model in checked.scope.levels["model"]:
        seen[input_column(model)] = [(own, levels) for _, own, levels in keys]
        if measure.per_item or not (reader := checked.readers.get(model)):
            continue
        corrected = isinstance(measure, ScoredMeasure) and measure.word_boundary
        starts = frozenset(reader.card.tokenizer.word_initial_ids if corrected else ())
        asked = [checked.asked[model, levels].get(row) for row, _, levels in keys]
        seen[input_column(model)] = [
            own.identity(reader.card.causal, starts) if own and own.requests else key
            for own, key in zip(asked, keys, strict=True)
        ]
        wholes = (own and own.identity(False, ()) for own in asked)
        seen[QUESTION] = list(zip(seen[QUESTION], wholes, strict=True))
    named = [(row, *levels) for row, _, levels in keys]
    numbers = {name: pd.factorize(pd.Series(own, dtype=object))[0] for name, own in seen.items()}
    checked.inputs = pd.DataFrame(named, columns=["row", *checked.scope.variants]).assign(**numbers)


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
        reader = Reader(rows, cards[model], start, trained, measure.takes_long_texts)
        checked.readers[model], flags = reader, {}
        for levels in checked.untouched:
            reader.ask(measure.at(dict(zip(checked.scope.variants, levels, strict=True))))
            checked.asked[model, levels], flags[levels] = reader.questions, reader.flags
        shared = ["tokens_differ"] if _warn_of_confounds(reader) else []
        for levels in checked.untouched:
            questions = checked.asked[model, levels]
            noted = {row: flags[levels][row] + shared for row in questions}
            checked.links += _links(rows, model, questions, noted, levels)
            requests = {id(r): r for own in questions.values() for r in own.requests}.values()
            for run in (run for run in runs if run.model == model):
                dumps.ask(run, requests)


def _links(
    rows: Rows,
    model: str,
    questions: dict[int, Question],
    flags: dict[int, list[str]],
    levels: Levels,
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
            word_number=question.words.number,
            levels=levels,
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
            means = means[means.index.isin(design.file.study.factors[factor])]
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
