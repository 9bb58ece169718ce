"""Load a model's tokenizer, and build its input from a sentence."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tokenizers

from headwise.problems import RunError
from headwise.tokens.alignment import Encoded, anchor_offsets

SENTENCES_AT_ONCE = 1000


@dataclass
class Tokenizer:
    backend: tokenizers.Tokenizer
    causal: bool
    bos_id: int | None
    pad_id: int
    mask_id: int | None
    unknown_id: int | None

    @cached_property
    def special_ids(self) -> set[int]:
        added = self.backend.get_added_tokens_decoder()
        return {i for i, token in added.items() if token.special} - {self.unknown_id}

    def encode(self, sentences: Sequence[str], bos: bool, space_first_word: bool) -> list[Encoded]:
        """`bos` and `space_first_word` concern causal models; an encoder gets its own template."""
        lead = " " if self.causal and space_first_word else ""
        start = [self.bos_id] if self.causal and bos and self.bos_id is not None else []
        encodings = self._encodings([lead + sentence for sentence in sentences])
        inputs = []
        # A long table has millions of tokens, but few distinct ids and spans: store each once.
        stored: dict[Any, Any] = {}
        for sentence, encoding in zip(sentences, encodings, strict=True):
            words = encoding.word_ids
            offsets = [
                None if word is None else (first - len(lead), last - len(lead))
                for word, (first, last) in zip(words, encoding.offsets, strict=True)
            ]
            ids, spans = (
                [stored.setdefault(value, value) for value in values]
                for values in (encoding.ids, anchor_offsets(sentence, offsets))
            )
            inputs.append(
                Encoded(
                    sentence,
                    start + ids,
                    [None] * len(start) + spans,
                    [-1] * len(start) + [-1 if word is None else word for word in words],
                )
            )
        return inputs

    def _encodings(self, texts: list[str]) -> Iterator[tokenizers.Encoding]:
        for start in range(0, len(texts), SENTENCES_AT_ONCE):
            batch = texts[start : start + SENTENCES_AT_ONCE]
            # A causal tokenizer may add a BOS of its own, so its template is never used.
            yield from self.backend.encode_batch(batch, add_special_tokens=not self.causal)

    def word_initial_ids(self) -> list[int]:
        """Return the tokens that begin with a space."""
        marker = "".join(self.backend.encode("a a", add_special_tokens=False).tokens)[-2:-1]
        if marker not in ("Ġ", "▁", " "):
            return []
        return sorted(i for piece, i in self.backend.get_vocab().items() if piece[:1] == marker)


def load_tokenizer(folder: Path, config: Any, causal: bool, trust_remote_code: bool) -> Tokenizer:
    if config.model_type == "bert" and (folder / "spiece.model").is_file():
        return _sentencepiece_bert(folder / "spiece.model")
    if config.model_type == "gpt2" and (tokenizer := _character_gpt2(folder / "tokenizer.json")):
        return tokenizer
    from transformers import AutoTokenizer

    stock = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust_remote_code)
    backend = getattr(stock, "backend_tokenizer", None)
    if backend is None:
        raise RunError("its tokenizer gives no character offsets. Add a tokenizer.json to it.")
    if backend.get_vocab_size() <= len(stock.all_special_ids):
        raise RunError("it has no tokenizer files. Save the tokenizer beside the weights.")
    backend.no_truncation()
    backend.no_padding()
    bos_id = _first_valid(config, stock.bos_token_id, getattr(config, "bos_token_id", None))
    pad_id = _first_valid(
        config, stock.pad_token_id, getattr(config, "pad_token_id", None), stock.eos_token_id
    )
    # Byte-level tokenizers know every character, but name their end token as the unknown one.
    unknown_id = None if stock.unk_token_id == stock.eos_token_id else stock.unk_token_id
    return Tokenizer(backend, causal, bos_id, pad_id or 0, stock.mask_token_id, unknown_id)


def _first_valid(config: Any, *ids: int | None) -> int | None:
    return next((i for i in ids if i is not None and 0 <= i < config.vocab_size), None)


def _sentencepiece_bert(path: Path) -> Tokenizer:
    """KoBERT's kind. Its stock XLNet tokenizer splits syllables and puts [CLS] last."""
    import sentencepiece

    model = sentencepiece.SentencePieceProcessor(model_file=str(path))
    pieces = [(model.id_to_piece(i), model.get_score(i)) for i in range(model.get_piece_size())]
    ids = {name: model.piece_to_id(name) for name in ("[CLS]", "[SEP]", "[PAD]", "[MASK]")}
    if model.unk_id() in ids.values():
        raise RunError("its spiece.model lacks one of [CLS], [SEP], [PAD] and [MASK].")
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, unk_id=model.unk_id()))
    backend.normalizer = tokenizers.normalizers.NFKC()
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[(name, ids[name]) for name in ("[CLS]", "[SEP]")]
    )
    return Tokenizer(backend, False, None, ids["[PAD]"], ids["[MASK]"], model.unk_id())


def _character_gpt2(path: Path) -> Tokenizer | None:
    """KoGPT-2's kind. The stock GPT-2 tokenizer would read its characters as bytes."""
    if not path.is_file():
        return None
    text = path.read_text(encoding="utf-8")
    if "Metaspace" not in json.dumps(json.loads(text).get("pre_tokenizer")):
        return None
    backend = tokenizers.Tokenizer.from_str(text)
    # Its makers start a text with </s>, although the config names <s>.
    bos_id, pad_id, unknown_id = map(backend.token_to_id, ("</s>", "<pad>", "<unk>"))
    if bos_id is None or pad_id is None:
        return None
    backend.no_truncation()
    backend.no_padding()
    return Tokenizer(backend, True, bos_id, pad_id, None, unknown_id)
