"""Tokenize a study's sentences for one model, and check what the tokens lose."""

from collections.abc import Mapping
from typing import NamedTuple

from headwise.plan.design import Design
from headwise.plan.plan import Revisions
from headwise.problems import RunError
from headwise.study.load import StudyFile
from headwise.study.yaml_text import Key
from headwise.tokens.alignment import Encoded
from headwise.tokens.model_card import ModelCard, describe_model


class Start(NamedTuple):
    """How a causal model's input begins."""

    bos: bool
    space_first_word: bool


class Input(NamedTuple):
    encoded: Encoded
    lost: list[int]
    """The characters that the model does not see."""


def describe_models(file: StudyFile, kept: Revisions) -> dict[str, ModelCard]:
    cards = {}
    for label, model in file.study.models.items():
        commit = kept.get((model.name, model.revision), model.revision)
        try:
            pinned = model.model_copy(update={"revision": commit})
            cards[label] = describe_model(label, pinned, file.path)
        except RunError as error:
            advice = (
                f" These results were made with its revision {commit}; to move on, add "
                '"--config update_models=true".'
            )
            file.error(("models", label), str(error) + advice * (commit != model.revision))
    return cards


def encode_rows(
    design: Design,
    card: ModelCard,
    sentences: Mapping[int, str],
    start: Start,
    key: Key,
    column: str | None = None,
) -> dict[int, Input]:
    """Unusable rows are left out, and reported under `column` or else the sentence's own."""
    tokenizer, column = card.tokenizer, column or design.file.study.columns.sentence
    if card.causal and start.bos and tokenizer.bos_id is None:
        design.file.error(key, f'{card.label} has no BOS token. Add "bos: false".')
    distinct = list(dict.fromkeys(filter(None, sentences.values())))
    inputs = {
        encoded.sentence: Input(encoded, encoded.lost_characters(tokenizer.unknown_id))
        for encoded in tokenizer.encode(distinct, *start)
    }
    usable = {}
    for row, sentence in sentences.items():
        if sentence and (fault := _fault(inputs[sentence].encoded, card)):
            design.table.error(column, fault, [row])
        elif sentence:
            usable[row] = inputs[sentence]
            if usable[row].lost:
                message = f"{card.label} has no token for some characters, so it does not see them."
                design.table.warn(column, message, [row])
    return usable


def _fault(encoded: Encoded, card: ModelCard) -> str:
    tokenizer = card.tokenizer
    own = [token for token, span in zip(encoded.ids, encoded.spans, strict=True) if span]
    if not own:
        return f"{card.label} turns it into no tokens. Retype it."
    if card.max_tokens and len(encoded.ids) > card.max_tokens:
        return (
            f"is {len(encoded.ids):,} tokens long, over {card.label}'s limit of "
            f"{card.max_tokens:,}. Shorten it; it is never cut for you."
        )
    if max(encoded.ids) >= card.vocabulary:
        return f"{card.label}'s tokenizer gives a token that its model lacks. Use a matching one."
    if {tokenizer.bos_id, tokenizer.pad_id} & set(own) & tokenizer.special_ids:
        return f"spells out a start or padding token of {card.label}. Remove it; they are added."
    return ""
