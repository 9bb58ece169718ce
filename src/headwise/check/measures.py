"""Check each measure, and plan its forward passes and its way back to the table."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from headwise.check.attention import link_attention, target_columns
from headwise.check.design import Design
from headwise.check.dumps import Dumps
from headwise.check.encoding import EncodedRows, encode_rows
from headwise.check.links import Links
from headwise.check.regions import region_spans, tiled_spans, warn_of_confounds
from headwise.check.scope import Scope, measure_scope
from headwise.check.surprisal import check_prediction, link_surprisal
from headwise.files import Json
from headwise.study.schema import Accuracy, Attention, Measure, Prediction, Preference, Surprisal
from headwise.study.yaml_text import Key
from headwise.tokens.model_card import ModelCard

DUMP_KINDS = {
    "attention": "attention",
    "preference": "attention",
    "surprisal": "surprisal",
    "prediction": "surprisal",
}


@dataclass
class MeasurePlan:
    spec: Measure
    scope: Scope
    job: Json
    table_rows: list[int]
    """All the rows that it reads; a prediction reads several for each of its own."""
    links: dict[str, Links] = field(default_factory=dict)

    @property
    def binary(self) -> bool:
        return self.spec.kind in ("accuracy", "prediction")


def plan_measure(
    design: Design,
    name: str,
    cards: dict[str, ModelCard],
    test_rows: pd.Index | None,
    dumps: Dumps,
) -> MeasurePlan | None:
    measure, key = design.file.study.measures[name], ("measures", name)
    if isinstance(measure, Accuracy) and not design.file.study.training:
        design.file.error(key, 'accuracy needs a "training" block. Add one that names the label.')
        return None
    if (scoped := measure_scope(design, measure, test_rows, key)) is None:
        return None
    scope, outcomes = scoped
    described = measure.model_dump(by_alias=True)
    rows = scope.rows["row"].tolist()
    plan = MeasurePlan(measure, scope, {"kind": measure.kind, "outcomes": outcomes}, rows)
    details: list[Json] = []
    if isinstance(measure, Accuracy):
        for model in scope.levels["model"]:
            details += [_detail(design, row, model, []) for row in rows]
    else:
        start = _input_start(design, plan, key)
        described["bos"], described["space_first_word"] = start
        link = _linker(design, measure, rows, key)
        for model in scope.levels["model"]:
            if model in cards:
                links = plan.links[model] = link(
                    encode_rows(design, cards[model], rows, start, key)
                )
                details += _details(design, links, key)
        for run in scope.runs:
            if run.model in plan.links:
                dumps.ask(run, DUMP_KINDS[measure.kind], plan.links[run.model].requests)
    rows_frame = scope.rows
    if isinstance(measure, Prediction):
        conditions = check_prediction(design, measure, scope.rows, key)
        if conditions is not None:
            details = [detail | {"condition": conditions[detail["row"]]} for detail in details]
        _one_row_per_item(scope)
    plan.job |= {
        "described": described,
        "levels": scope.levels,
        "rows": design.store("rows", scope.rows),
        "links": design.store("links", _with_items(details, rows_frame)),
    }
    return plan


def _with_items(details: list[Json], rows: pd.DataFrame) -> pd.DataFrame:
    frame = pd.DataFrame(details, columns=None if details else ["row"])
    return frame.assign(item=frame["row"].map(rows.set_index("row")["item"]))


def _detail(design: Design, row: int, model: str, flags: list[str]) -> Json:
    return {"row": row, "model": model, "flags": " ".join([*design.flags.get(row, []), *flags])}


def _details(design: Design, links: Links, key: Key) -> list[Json]:
    model = links.encoded.card.label
    shared = ["tokens_differ"] if warn_of_confounds(design, model, links.counts, key) else []
    return [
        _detail(design, row, model, links.encoded.flags[row] + shared) | link
        for row, link in links.rows.items()
    ]


def _linker(
    design: Design,
    measure: Attention | Preference | Surprisal | Prediction,
    rows: list[int],
    key: Key,
) -> Callable[[EncodedRows], Links]:
    """Locate the regions once, and return what links them for each model."""
    if isinstance(measure, Attention | Preference):
        named = {measure.source: "from"} | dict.fromkeys(target_columns(measure), "to")
        by_column = {c: region_spans(design, c, rows, (*key, role)) for c, role in named.items()}
        return lambda encoded: link_attention(measure, encoded, by_column, key)
    if isinstance(measure, Surprisal) and measure.region:
        columns = [measure.region]
        found = region_spans(design, measure.region, rows, (*key, "region"))
        spans = {row: [span] for row, span in found.items()}
    elif isinstance(measure, Prediction) and measure.regions:
        columns = measure.regions
        spans = tiled_spans(design, columns, rows, (*key, "regions"))
    else:
        columns = [design.file.study.columns.sentence]
        spans = {row: [(0, len(text))] for row, text in design.frame["sentence"].loc[rows].items()}
    return lambda encoded: link_surprisal(measure, encoded, spans, columns, key)


def _input_start(design: Design, plan: MeasurePlan, key: Key) -> tuple[bool, bool]:
    """Return `bos` and `space_first_word`. A trained model's input is built as in its training."""
    training = design.file.study.training
    trained = any(run.epoch for run in plan.scope.runs)
    if trained and DUMP_KINDS[plan.spec.kind] == "surprisal":
        message = "fine-tuning drops the language-model head, so surprisal exists at epoch 0 only."
        design.file.error((*key, "where", "epoch"), message)
    start = []
    for name, default in (("bos", True), ("space_first_word", False)):
        usual, given = getattr(training, name, default), getattr(plan.spec, name)
        if trained and given not in (None, usual):
            design.file.error(
                (*key, name),
                f'differs from the training\'s "{name}", and a trained model is measured on input '
                'built as in its training. Remove it, or add "where: {epoch: 0}".',
            )
        start.append(usual if given is None else given)
    return start[0], start[1]


def _one_row_per_item(scope: Scope) -> None:
    """A prediction compares conditions, so only factors that an item keeps constant remain."""
    varying = scope.rows.drop(columns="row").groupby("item").nunique().gt(1).any()
    dropped = list(varying.index[varying])
    scope.rows = scope.rows.drop_duplicates("item").drop(columns=dropped)
    for name in dropped:
        del scope.levels[name]
