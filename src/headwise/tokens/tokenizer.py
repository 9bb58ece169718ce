"""Load a model's tokenizer, and build its input from a sentence."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tokenizers

from headwise.problems import RunError
from headwise.tokens.alignment import Encoded, anchor_offsets

SENTENCES_AT_ONCE = 1000
_MARKER = re.compile(r"[<\[〈].*\w.*[>\]〉]")
_SPACES = ("Ġ", "▁", " ")
# The two Korean models are known by their vocabularies, which copies and fine-tunings keep.
_KOBERT = (8002, ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]"])
_KOGPT2 = (51200, ["<s>", "</s>", "<usr>", "<pad>", "<sys>", "<unk>"])


@dataclass
class Tokenizer:
    backend: tokenizers.Tokenizer
    causal: bool
    bos_id: int | None
    pad_id: int
    mask_id: int | None
    unknown_id: int | None

    def piece(self, token: int) -> str:
        return str(self.backend.id_to_token(token))

    @cached_property
    def control_ids(self) -> set[int]:
        """The tokens that stand for no text. A config can name a word or a mark as one."""
        added = self.backend.get_added_tokens_decoder()
        special = {i for i, token in added.items() if token.special}
        named = {i for i in (self.bos_id, self.pad_id, self.mask_id) if i is not None}
        pieces = {i: self.piece(i) for i in special | named}
        return {
            i
            for i, piece in pieces.items()
            if _MARKER.fullmatch(piece)
            or (i in special and len(piece) > 1 and not piece.strip("Ġ▁").isalpha())
        } - {self.unknown_id}

    @cached_property
    def adds_space(self) -> bool:
        """Whether it marks the first word's start by itself, as SentencePiece does."""
        return "".join(self._plain("a").tokens).startswith(_SPACES)

    @property
    def adds_bos(self) -> bool:
        """Whether its own template starts a text with a token."""
        return bool(self.backend.encode("a").word_ids[:1] == [None])

    def encode(self, sentences: Sequence[str], bos: bool, space_first_word: bool) -> list[Encoded]:
        """`bos` and `space_first_word` concern causal models; an encoder gets its own template."""
        lead = " " if self.causal and space_first_word and not self.adds_space else ""
        start = [self.bos_id] if self.causal and bos and self.bos_id is not None else []
        encodings = self._encodings([lead + sentence for sentence in sentences])
        inputs = []
        # A long table has millions of tokens, but few distinct ids and spans: store each once.
        stored: dict[Any, Any] = {}
        for sentence, encoding in zip(sentences, encodings, strict=True):
            offsets = [
                None if word is None else (first - len(lead), last - len(lead))
                for word, (first, last) in zip(encoding.word_ids, encoding.offsets, strict=True)
            ]
            ids, spans = (
                [stored.setdefault(value, value) for value in values]
                for values in (encoding.ids, anchor_offsets(sentence, offsets))
            )
            inputs.append(Encoded(sentence, start + ids, [None] * len(start) + spans))
        return inputs

    def spell(self, ids: Iterable[int]) -> str:
        known = [token for token in ids if token != self.unknown_id]
        text = str(self.backend.decode(known, skip_special_tokens=False))
        # To a tokenizer of bytes, SentencePiece's mark for a space is a character like any other.
        return text if self.backend.token_to_id("▁") is None else text.replace("▁", " ")

    def shown(self, token: int) -> str:
        """Return a token's text with any leading space; for part of a character, a dot."""
        piece, text = self.piece(token), self.spell([token]).replace("\ufffd", "·")
        return " " * (piece[0] in _SPACES) + text.strip() if text else piece

    def _plain(self, text: str) -> tokenizers.Encoding:
        return self.backend.encode(text, add_special_tokens=False)

    def _encodings(self, texts: list[str]) -> Iterator[tokenizers.Encoding]:
        for start in range(0, len(texts), SENTENCES_AT_ONCE):
            batch = texts[start : start + SENTENCES_AT_ONCE]
            # A causal tokenizer may add a BOS of its own, so its template is never used.
            yield from self.backend.encode_batch(batch, add_special_tokens=not self.causal)

    @cached_property
    def word_initial_ids(self) -> list[int]:
        """The tokens that begin with a space."""
        marker = "".join(self._plain("a a").tokens)[-2:-1]
        if marker not in _SPACES:
            return []
        return sorted(i for piece, i in self.backend.get_vocab().items() if piece[:1] == marker)


def load_tokenizer(folder: Path, config: Any, causal: bool, trust_remote_code: bool) -> Tokenizer:
    """`config` is that of the text model."""
    if config.model_type == "bert" and (tokenizer := _kobert(folder / "spiece.model")):
        return tokenizer
    saved = _of_characters(folder / "tokenizer.json") if config.model_type == "gpt2" else None
    if saved and _is(_KOGPT2, saved.get_vocab_size(), saved.id_to_token):
        # Its makers start a text with </s>, although the config names <s>.
        bos_id, pad_id, unknown_id = map(saved.token_to_id, ("</s>", "<pad>", "<unk>"))
        return Tokenizer(_whole(saved), True, bos_id, pad_id or 0, None, unknown_id)
    from transformers import AutoTokenizer

    stock = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust_remote_code)
    backend = saved or getattr(stock, "backend_tokenizer", None)
    if backend is None:
        raise RunError("its tokenizer gives no character offsets. Add a tokenizer.json to it.")
    if backend.get_vocab_size() <= len(stock.all_special_ids):
        raise RunError("it has no tokenizer files. Save the tokenizer beside the weights.")

    def first_valid(*ids: object) -> int | None:
        return next((i for i in ids if isinstance(i, int) and 0 <= i < config.vocab_size), None)

    bos_id = first_valid(stock.bos_token_id, getattr(config, "bos_token_id", None))
    pad_id = first_valid(
        stock.pad_token_id, getattr(config, "pad_token_id", None), stock.eos_token_id
    )
    # Byte-level tokenizers know every character, but name their end token as the unknown one.
    own = getattr(backend.model, "unk_token", None)
    is_of_bytes = isinstance(backend.decoder, tokenizers.decoders.ByteLevel) and not own
    is_misnamed = is_of_bytes or stock.unk_token_id == stock.eos_token_id
    unknown_id = None if is_misnamed else stock.unk_token_id
    if own and saved:
        unknown_id = backend.token_to_id(own)
    return Tokenizer(_whole(backend), causal, bos_id, pad_id or 0, stock.mask_token_id, unknown_id)


def _whole(backend: tokenizers.Tokenizer) -> tokenizers.Tokenizer:
    backend.no_truncation()
    backend.no_padding()
    return backend


def _is(model: tuple[int, list[str]], size: int, piece: Any) -> bool:
    return size >= model[0] and [piece(i) for i in range(len(model[1]))] == model[1]


def _kobert(path: Path) -> Tokenizer | None:
    """Its stock XLNet tokenizer splits syllables and puts [CLS] last."""
    if not path.is_file():
        return None
    import sentencepiece

    model = sentencepiece.SentencePieceProcessor(model_file=str(path))
    size = model.get_piece_size()
    if size != _KOBERT[0] or not _is(_KOBERT, size, model.id_to_piece):
        return None
    pieces = [(model.id_to_piece(i), model.get_score(i)) for i in range(size)]
    ids = {name: number for number, name in enumerate(_KOBERT[1])}
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, unk_id=ids["[UNK]"]))
    backend.add_special_tokens(list(ids))
    backend.normalizer = tokenizers.normalizers.NFKC()
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[(name, ids[name]) for name in ("[CLS]", "[SEP]")]
    )
    return Tokenizer(backend, False, None, ids["[PAD]"], ids["[MASK]"], ids["[UNK]"])


def _of_characters(path: Path) -> tokenizers.Tokenizer | None:
    """Return a saved tokenizer whose characters the stock GPT-2 one would read as bytes."""
    if not path.is_file():
        return None
    text = path.read_text(encoding="utf-8")
    of_characters = "Metaspace" in json.dumps(json.loads(text).get("pre_tokenizer"))
    return tokenizers.Tokenizer.from_str(text) if of_characters else None
