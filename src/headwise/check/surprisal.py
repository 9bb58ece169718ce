"""Check a surprisal or prediction measure against a model, and list its requests."""

import pandas as pd

from headwise.check.design import Design
from headwise.check.encoding import EncodedRows
from headwise.check.links import Links
from headwise.measures.prediction_formula import PredictionError, parse_prediction
from headwise.problems import suggest
from headwise.stimuli.regions import Span
from headwise.study.schema import Prediction, Surprisal
from headwise.study.yaml_text import Key


def link_surprisal(
    measure: Surprisal | Prediction,
    encoded: EncodedRows,
    spans: dict[int, list[Span]],
    columns: list[str],
    key: Key,
) -> Links:
    """`spans` has one span per column and row."""
    links = Links(encoded)
    method = _method(measure, encoded, key)
    for row, model_input in encoded.inputs.items():
        if row not in spans:
            continue
        regions = [
            encoded.region_tokens(row, span, column)
            for span, column in zip(spans[row], columns, strict=True)
        ]
        links.rows[row] = {
            "keys": [links.request(ids=model_input.ids, method=method, words=model_input.words)],
            "regions": regions,
            "sentence": model_input.sentence,
            "token_words": model_input.word_numbers(),
        }
        if isinstance(measure, Surprisal) and regions[0]:
            _check_region(measure, links, row, spans[row][0], regions[0], columns[0])
    return links


def _method(measure: Surprisal | Prediction, encoded: EncodedRows, key: Key) -> str:
    card, file = encoded.card, encoded.design.file
    if not card.has_lm_head or not (card.causal or card.tokenizer.mask_id is not None):
        file.error(
            key,
            f"{card.label} has no language-model head, so its scores would come from random "
            "weights. Use a checkpoint saved with its causal or masked language-model head.",
        )
    if not card.causal:
        return measure.pll
    if measure.word_boundary and not card.tokenizer.word_initial_ids():
        message = f"{card.label}'s tokens do not start with the space, so there is none to move."
        file.error((*key, "word_boundary"), f"{message} Remove this key.")
    return "word_boundary" if measure.word_boundary else "causal"


def _check_region(
    measure: Surprisal, links: Links, row: int, span: Span, tokens: list[int], column: str
) -> None:
    encoded, card = links.encoded, links.encoded.card
    links.count(f"pieces of {column}", row, len(tokens))
    if measure.region:
        links.count(f"tokens before {column}", row, tokens[0])
        links.note_pieces(row, span, tokens)
    if card.causal and tokens[0] == 0:
        fate = "is left out of the sum" if measure.unscored == "skip" else "makes the value missing"
        message = f"its first token has no context in {card.label} without a BOS, and {fate}."
        encoded.flag(row, "unscored", column, message)
    if card.causal and measure.word_boundary:
        edges = f" {encoded.inputs[row].sentence} "
        if edges[span[0]] != " " or edges[span[1] + 1] != " ":
            message = (
                "does not start and end at spaces, so the word-boundary correction covers part of "
                "a word. Include its punctuation in the region."
            )
            encoded.flag(row, "partial_word", column, message)


def check_prediction(
    design: Design, measure: Prediction, rows: pd.DataFrame, key: Key
) -> pd.Series | None:
    """Return each row's condition, having checked that every item has those in the formula."""
    cells = design.cells(measure.condition, (*key, "condition"))
    try:
        references = parse_prediction(measure.formula).references
    except PredictionError as error:
        design.file.error((*key, "formula"), f"{error}.")
        return None
    if cells is None:
        return None
    conditions, count = cells.loc[rows["row"]], len(measure.regions or [])
    for region, condition in references:
        if region is not None and not 1 <= region <= count:
            message = f'there is no region {region}: "regions" lists {count}.'
            design.file.error((*key, "formula"), message)
        if condition not in set(conditions):
            choices = suggest(condition, conditions.unique())
            design.file.error((*key, "formula"), f'there is no condition "{condition}". {choices}')
    needed = {condition for _, condition in references} & set(conditions)
    for item, own in conditions.groupby(rows["item"].to_numpy(), sort=False):
        for condition in sorted(needed):
            if (times := int((own == condition).sum())) != 1:
                message = f'item {item} has "{condition}" {times} times. It needs exactly one.'
                design.table.error(measure.condition, message, own.index[:1])
    return conditions
