"""Turn a SyntaxGym suite or a BLiMP file into a table and the study that scores it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from headwise.problems import Findings, refusal
from headwise.starter.text import scalar, sequence
from headwise.stimuli.grid import tidy
from headwise.stimuli.prediction_formula import PredictionError, parse_prediction
from headwise.stimuli.text_file import decode


@dataclass
class Imported:
    table: pd.DataFrame
    measures: list[str]


class _Lenient(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Region(_Lenient):
    region_number: int = Field(ge=1, le=1000)
    content: str


class _Condition(_Lenient):
    condition_name: str = Field(min_length=1)
    regions: list[_Region] = Field(min_length=1)


class _Item(_Lenient):
    item_number: str
    conditions: list[_Condition] = Field(min_length=1)


class _Prediction(_Lenient):
    formula: str


class _Meta(_Lenient):
    metric: str | list[str] = "sum"


class _Suite(_Lenient):
    meta: _Meta = _Meta()
    predictions: list[_Prediction | str] = Field(min_length=1)
    items: list[_Item] = Field(min_length=1)


class _Pair(_Lenient):
    sentence_good: str = Field(min_length=1)
    sentence_bad: str = Field(min_length=1)


def _read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())[0]
    except UnicodeError:
        raise refusal(str(path), "", "is in an unknown encoding. Save it as UTF-8.") from None


def _parse(text: str, file: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, character {error.colno}"
        raise refusal(file, place, f"is not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise refusal(file, "", "nests far more deeply than a test suite does.") from None


def import_syntaxgym(path: Path, findings: Findings, adds_bos: bool) -> Imported:
    file, suite = str(path), _read_suite(path, findings)
    count = max(r.region_number for i in suite.items for c in i.conditions for r in c.regions)
    regions = [f"region_{number}" for number in range(1, count + 1)]
    rows = []
    for item in suite.items:
        for condition in item.conditions:
            place = f"item {item.item_number}, condition {condition.condition_name}"
            cells = {region.region_number: tidy(region.content) for region in condition.regions}
            if len(cells) < len(condition.regions):
                findings.error(file, place, "gives a region's number twice. Renumber it.")
            ordered = [cells.get(number, "") for number in range(1, count + 1)]
            sentence = " ".join(filter(None, ordered))
            rows.append([item.item_number, tidy(condition.condition_name), sentence, *ordered])
    table = pd.DataFrame(rows, columns=["item", "condition", "sentence", *regions])
    for item, name in table[["item", "condition"]][table.duplicated(["item", "condition"])].values:
        findings.error(file, f"item {item}, condition {name}", "occurs twice. Keep one.")
    conventions = [f"bos: {str(adds_bos).lower()}", "unscored: skip"]
    measures = ["# As in SyntaxGym: a BOS only if the tokenizer adds one, else no first token."]
    for number, prediction in enumerate(suite.predictions, 1):
        formula = " ".join(
            (prediction if isinstance(prediction, str) else prediction.formula).split()
        )
        _check_formula(formula, f"prediction {number}", suite, file, findings)
        keys = ["kind: prediction", f"formula: {scalar(formula)}", f"regions: {sequence(regions)}"]
        measures += [f"prediction_{number}:", *(f"  {key}" for key in keys + conventions)]
    findings.raise_errors()
    return Imported(table, [*measures, f"surprisal: {{kind: surprisal, {', '.join(conventions)}}}"])


def _read_suite(path: Path, findings: Findings) -> _Suite:
    content = _parse(_read_text(path), str(path), 1)
    try:
        suite = _Suite.model_validate(content)
    except ValidationError as failure:
        for error in failure.errors():
            message = f"{error['msg']}, in a SyntaxGym suite."
            findings.error(str(path), _suite_place(error["loc"], content), message)
        findings.raise_errors()
        raise
    if suite.meta.metric not in ("sum", ["sum"]):
        findings.error(str(path), "meta.metric", 'only "sum" is supported: regions are summed.')
    return suite


def _suite_place(location: tuple[int | str, ...], content: Any) -> str:
    """Name a place as "item 3, condition 2, region 1, content"."""
    parts: list[str] = []
    for step in location:
        if isinstance(step, int):
            item = content["items"][step] if parts == ["items"] else None
            label = item.get("item_number", step + 1) if isinstance(item, dict) else step + 1
            parts[-1] = f"{parts[-1].removesuffix('s')} {label}"
        elif step not in ("_Prediction", "str"):
            parts.append(step)
    return ", ".join(parts)


def _check_formula(formula: str, place: str, suite: _Suite, file: str, findings: Findings) -> None:
    try:
        references = parse_prediction(formula).references
    except PredictionError as error:
        findings.error(file, place, f"{error}.")
        return
    for item in suite.items:
        own = {
            tidy(c.condition_name): {r.region_number for r in c.regions} for c in item.conditions
        }
        for region, name in references:
            if name not in own or (region is not None and region not in own[name]):
                needed = (
                    f'condition "{name}"' if name not in own else f'region {region} of "{name}"'
                )
                message = f"{place} needs {needed}, which this item lacks."
                findings.error(file, f"item {item.item_number}", message)


def import_blimp(path: Path, findings: Findings, _adds_bos: bool) -> Imported:
    rows = []
    for line, text in enumerate(_read_text(path).split("\n"), 1):
        if not text.strip():
            continue
        try:
            pair = _Pair.model_validate(_parse(text, str(path), line))
        except ValidationError:
            message = (
                'a BLiMP pair needs "sentence_good" and "sentence_bad". Rename its fields, or save '
                "the pairs as a table with a column for each sentence."
            )
            findings.error(str(path), "", message, [line])
            continue
        rows += [[line, "good", pair.sentence_good], [line, "bad", pair.sentence_bad]]
    findings.raise_errors()
    if not rows:
        raise refusal(str(path), "", "holds no sentence pairs.")
    measures = [
        "# A pair passes when the good sentence has the lower total surprisal. An item is a line.",
        'prediction_1: {kind: prediction, formula: "(*;%good%) < (*;%bad%)"}',
        "surprisal: {kind: surprisal}",
    ]
    return Imported(pd.DataFrame(rows, columns=["item", "condition", "sentence"]), measures)
