"""Check an attention or preference measure against a model, and list its requests."""

from headwise.check.encoding import EncodedRows
from headwise.check.links import Links
from headwise.selection import parse_head
from headwise.stimuli.regions import Span
from headwise.study.schema import Attention, Preference
from headwise.study.yaml_text import Key


def target_columns(measure: Attention | Preference) -> list[str]:
    return [measure.to] if isinstance(measure, Attention) else measure.to


def link_attention(
    measure: Attention | Preference,
    encoded: EncodedRows,
    spans: dict[str, dict[int, Span]],
    key: Key,
) -> Links:
    links = Links(encoded)
    card, table = encoded.card, encoded.design.table
    mask_id = _check_model(measure, encoded, key)
    targets = target_columns(measure)
    for row, model_input in encoded.inputs.items():
        if any(row not in by_row for by_row in spans.values()):
            continue
        tokens = {name: encoded.region_tokens(row, spans[name][row], name) for name in spans}
        if not all(tokens.values()):
            continue
        for name, found in tokens.items():
            if name in targets or mask_id is None:
                links.note_pieces(row, spans[name][row], found)
        if mask_id is not None:
            if any(set(tokens[name]) & set(tokens[measure.source]) for name in targets):
                advice = "overlaps the words that mask_query hides. Choose other words."
                table.error(targets[0], advice, [row])
                continue
            model_input = model_input.masked(spans[measure.source][row], mask_id)
            tokens = {name: model_input.tokens_in(spans[name][row]) for name in spans}
        source = tokens[measure.source]
        links.count(f"pieces of {measure.source}", row, len(source))
        for name in targets:
            _check_direction(encoded, row, measure.source, name, source, tokens[name])
            links.count(f"pieces of {name}", row, len(tokens[name]))
            links.count(f"distance to {name} in tokens", row, abs(tokens[name][0] - source[0]))
        keys = [
            links.request(ids=model_input.ids, source=source, target=tokens[t]) for t in targets
        ]
        links.rows[row] = {"keys": keys}
    if not card.heads:
        encoded.design.file.error(key, f"{card.label} has no attention heads. Use another model.")
    return links


def _check_model(measure: Attention | Preference, encoded: EncodedRows, key: Key) -> int | None:
    """Return the mask token, if the measure wants it and the model has it."""
    card, file = encoded.card, encoded.design.file
    narrow = 'or leave the model out with "where: {model: …}"'
    if chosen := parse_head(measure.head):
        layer, head = chosen
        if layer > card.layers or head > card.heads:
            file.error(
                (*key, "head"),
                f"{card.label} has no head {measure.head}: it has {card.layers} layers of "
                f"{card.heads} heads. Choose from 1-1 to {card.layers}-{card.heads}, {narrow}.",
            )
    if measure.mask_query and (card.causal or card.tokenizer.mask_id is None):
        file.error((*key, "mask_query"), f"{card.label} has no mask token. Remove this, {narrow}.")
        return None
    return card.tokenizer.mask_id if measure.mask_query else None


def _check_direction(
    encoded: EncodedRows, row: int, from_: str, to: str, source: list[int], target: list[int]
) -> None:
    card = encoded.card
    if not card.causal:
        return
    if target[-1] > source[-1]:
        encoded.design.table.error(
            to,
            f"{card.label} is a causal model and cannot attend forwards, from {from_} to the later "
            f'{to}. Swap "from" and "to", or use an encoder such as BERT.',
            [row],
        )
    if target[0] == 0:
        message = (
            f"is the first token of {card.label}'s input, where a causal model parks attention "
            'whatever the word. Compare with "bos: true".'
        )
        encoded.flag(row, "first_token", to, message)
