"""Tokenize a study's sentences for one model, and check what the tokens lose."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from headwise.plan.design import Design
from headwise.plan.plan import Revisions
from headwise.problems import RunError
from headwise.stimuli.words import name_character
from headwise.study.load import StudyFile
from headwise.tokens.alignment import Encoded
from headwise.tokens.model_card import ModelCard, describe_model
from headwise.tokens.spelling import unseen_in
from headwise.tokens.tokenizer import Tokenizer

_CHAT_MARKER = re.compile(r"(?i)im_start|im_end|turn|header|eot|inst|user|assistant|system")


class Start(NamedTuple):
    """How a causal model's input begins."""

    bos: bool
    space_first_word: bool


class Input(NamedTuple):
    encoded: Encoded
    lost: list[int]
    """The characters that the model does not see."""
    marks: list[int]
    """Those that it sees without their accents or other marks."""
    lost_names: str


def describe_models(file: StudyFile, kept: Revisions) -> dict[str, ModelCard]:
    cards = {}
    for label, (entry, model, numbers, is_checkpoint) in file.models.items():
        commit = kept.get((model.name, model.revision), model.revision)
        try:
            pinned = model.model_copy(update={"revision": commit})
            card = cards[label] = describe_model(label, pinned, file.path, is_checkpoint)
        except RunError as error:
            advice = (
                f" These results were made with its revision {commit}; to move on, add "
                '"--config update_models=true".'
            )
            which = f"at {model.revision}, " * is_checkpoint
            file.error(("models", entry), f"{which}{error}{advice * (commit != model.revision)}")
            continue
        if card.size.exact:
            numbers.setdefault("parameters", card.size.parameters)
        if model.weights == "bfloat16" != card.saved_as:
            message = f"rounds weights that were saved in {card.saved_as}, which moves the values."
            file.warn(("models", entry, "weights"), message)
        for key in ("weights", "gpus") if file.study.training else ():
            if getattr(model, key) not in ("float32", 1):
                message = "training needs the whole model in float32 on one device. Remove this."
                file.error(("models", entry, key), message)
    return cards


def encode_rows(
    design: Design,
    card: ModelCard,
    sentences: Mapping[int, str],
    start: Start,
    column: str | None = None,
    any_length: bool = False,
) -> dict[int, Input]:
    """Unusable rows are left out, and reported under `column` or else the sentence's own."""
    tokenizer, column = card.tokenizer, column or design.file.study.columns.whole
    if card.causal and start.bos:
        _check_start(design.file, card)
    texts = {row: (design.contexts.get(row, ""), text) for row, text in sentences.items() if text}
    distinct, inputs, faults = list(dict.fromkeys(texts.values())), {}, {}
    joined = [" ".join(filter(None, pair)) for pair in distinct]
    for pair, encoded in zip(distinct, tokenizer.encode(joined, *start), strict=True):
        inputs[pair] = _input(encoded, tokenizer, len(encoded.sentence) - len(pair[1]))
        faults[pair] = _fault(inputs[pair].encoded, card, any_length)
    usable = {}
    for row, pair in texts.items():
        if faults[pair]:
            design.table.error(column, faults[pair], [row])
        else:
            own = usable[row] = inputs[pair]
            if own.lost:
                message = f"{card.label} has no token for some characters, so it does not see them."
                design.table.warn(column, message, [row])
            if own.marks:
                message = (
                    f"{card.label} strips accents, vowel signs and the like, so it sees other "
                    "words than you wrote. If they matter, use a model that keeps them."
                )
                design.table.warn(column, message, [row])
    return usable


def name_characters(text: str, positions: list[int]) -> str:
    return ", ".join(map(name_character, list(dict.fromkeys(text[at] for at in positions))[:8]))


def _input(encoded: Encoded, tokenizer: Tokenizer, context: int) -> Input:
    """The first `context` characters come before the sentence."""
    text = encoded.sentence
    own = (token for token, span in zip(encoded.ids, encoded.spans, strict=True) if span)
    unknown = set(encoded.unknown_characters(tokenizer.unknown_id))
    rest = "".join(" " if at in unknown else c for at, c in enumerate(text)) if unknown else text
    lost, marks = unseen_in(rest, tokenizer.spell(own))
    lost = sorted({*lost, *unknown})
    encoded = encoded.after_context(context) if context else encoded
    return Input(encoded, [at - context for at in lost], marks, name_characters(text, lost))


def _check_start(file: StudyFile, card: ModelCard) -> None:
    tokenizer, member = card.tokenizer, file.models[card.label]
    key, controls = ("models", member.entry), sorted(tokenizer.control_ids)
    others = [own for own in map(tokenizer.piece, controls) if not _CHAT_MARKER.search(own)]
    example = next(
        (own for own in others if "of_text" in own or "oftext" in own),
        others[0] if others else None,
    )
    choose = f'Choose one with "start_token", as in start_token: "{example}", or add' * bool(
        example
    )
    advice = f'{choose or "Add"} "bos: false" to its measures.'
    if tokenizer.bos_id is None:
        file.error(key, f"it has no BOS token to start its input. {advice}")
    elif tokenizer.bos_id not in controls:
        token = tokenizer.spell([tokenizer.bos_id]).strip() or tokenizer.piece(tokenizer.bos_id)
        file.error(key, f'its start token would be "{token}", an ordinary word or mark. {advice}')
    elif _CHAT_MARKER.search(token := tokenizer.piece(tokenizer.bos_id)):
        message = f"its input starts with {token}, a chat marker after which it expects a role."
        if not member.keys.start_token:
            file.warn(key, f"{message} Early words can be far too surprising. {advice}")


def _fault(encoded: Encoded, card: ModelCard, any_length: bool) -> str:
    tokenizer = card.tokenizer
    own = [token for token, span in zip(encoded.ids, encoded.spans, strict=True) if span]
    if not own:
        return f"{card.label} turns it into no tokens. Retype it."
    own += [encoded.ids[at] for at in encoded.context]
    if card.max_tokens and not any_length and len(encoded.ids) > card.max_tokens:
        return (
            f"is {len(encoded.ids):,} tokens long, over {card.label}'s limit of "
            f"{card.max_tokens:,}. It is never cut for you: shorten it, or for surprisal add "
            f'"window: {{overlap: {card.max_tokens // 2}}}" to the measure.'
        )
    if max(encoded.ids) >= card.vocabulary:
        return f"{card.label}'s tokenizer gives a token that its model lacks. Use a matching one."
    if controls := sorted(tokenizer.control_ids.intersection(own)):
        advice = 'To hide a word, use "mask_query"' if tokenizer.mask_id in controls else ""
        return (
            f"spells out {tokenizer.piece(controls[0])}, which {card.label} would take for a "
            f"control token and not for text. {advice or 'Remove it; the usual ones are added'}."
        )
    return ""
