"""Tokenize a study's sentences for one model, and check what the tokens lose."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from headwise.check.design import Design
from headwise.problems import RunError
from headwise.stimuli.regions import Span
from headwise.study.load import StudyFile
from headwise.study.yaml_text import Key
from headwise.tokens.alignment import Encoded
from headwise.tokens.model_card import ModelCard, describe_model


def describe_models(file: StudyFile) -> dict[str, ModelCard]:
    cards = {}
    for label, model in file.study.models.items():
        try:
            cards[label] = describe_model(label, model, file.path)
        except RunError as error:
            file.error(("models", label), str(error))
    return cards


@dataclass
class EncodedRows:
    design: Design
    card: ModelCard
    inputs: dict[int, Encoded] = field(default_factory=dict)
    lost: dict[int, list[int]] = field(default_factory=dict)
    flags: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))

    def flag(self, row: int, flag: str, column: str, message: str) -> None:
        if flag not in self.flags[row]:
            self.flags[row].append(flag)
        self.design.table.warn(column, message, [row])

    def region_tokens(self, row: int, span: Span, column: str) -> list[int]:
        """Return the region's tokens, or none after reporting that some of it is lost."""
        encoded, label = self.inputs[row], self.card.label
        if lost := [i for i in self.lost[row] if span[0] <= i < span[1]]:
            characters = "".join(encoded.sentence[i] for i in lost)
            self.design.table.error(
                column,
                f"{label} has no token for {characters!r} in the measured words. Reword them, or "
                "use a model that knows them.",
                [row],
            )
            return []
        if encoded.overhangs(span):
            message = f"a token of {label} reaches past this region's edge, and counts as inside."
            self.flag(row, "token_overhang", column, message)
        return encoded.tokens_in(span)


def encode_rows(
    design: Design, card: ModelCard, rows: Sequence[int], start: tuple[bool, bool], key: Key
) -> EncodedRows:
    """`start` is `bos` and `space_first_word`. Unusable rows are reported and left out."""
    tokenizer, column = card.tokenizer, design.file.study.columns.sentence
    if card.causal and start[0] and tokenizer.bos_id is None:
        design.file.error(key, f'{card.label} has no BOS token. Add "bos: false".')
    sentences = design.frame["sentence"].loc[rows]
    distinct = [sentence for sentence in sentences.unique() if sentence]
    inputs = dict(zip(distinct, tokenizer.encode(distinct, *start), strict=True))
    lost = {text: encoded.lost_characters(tokenizer.unknown_id) for text, encoded in inputs.items()}
    result = EncodedRows(design, card)
    for row, sentence in sentences.items():
        if not sentence:
            continue
        if fault := _fault(inputs[sentence], card):
            design.table.error(column, fault, [row])
            continue
        result.inputs[row], result.lost[row] = inputs[sentence], lost[sentence]
        if lost[sentence]:
            message = f"{card.label} has no token for some characters, so it does not see them."
            result.flag(row, "lost_characters", column, message)
    return result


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
