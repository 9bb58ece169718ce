"""Describe a model from its config, without loading its weights."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from headwise.files import digest, file_sha256
from headwise.models.spec import ModelSpec, Precision
from headwise.problems import RunError
from headwise.stimuli.source import beside
from headwise.study.schema import Model
from headwise.tokens.hub import WEIGHT_FILES, fetch_description
from headwise.tokens.tokenizer import Tokenizer, load_tokenizer

_HEAD_SUFFIXES = ("LMHeadModel", "ForCausalLM", "ForMaskedLM", "ForPreTraining")
_MODEL_SUFFIXES = (".json", ".txt", ".model", ".py", ".safetensors", ".bin")


@dataclass
class ModelCard:
    label: str
    source: str
    """A hub name, or an absolute folder."""
    revision: str
    """The hub commit, or a digest of the folder's files."""
    trust_remote_code: bool
    causal: bool
    layers: int
    heads: int
    width: int
    vocabulary: int
    max_tokens: int | None
    has_lm_head: bool
    tokenizer: Tokenizer

    @property
    def parameters(self) -> int:
        """An estimate that is good enough to size a cluster job."""
        return 12 * self.layers * self.width**2 + self.vocabulary * self.width

    def spec(self, precision: Precision) -> ModelSpec:
        return ModelSpec(
            label=self.label,
            revision=self.revision,
            trust_remote_code=self.trust_remote_code,
            causal=self.causal,
            layers=self.layers,
            heads=self.heads,
            pad_id=self.tokenizer.pad_id,
            precision=precision,
        )

    def vocabulary_table(self) -> pd.DataFrame:
        """Each token's text and piece. A model may have more outputs than its tokenizer tokens."""
        backend, ids = self.tokenizer.backend, range(self.vocabulary)
        pieces = [backend.id_to_token(i) or "" for i in ids]
        texts = backend.decode_batch([[i] for i in ids], skip_special_tokens=False)
        # A tokenizer without a decoder leaves its mark for a space, and WordPiece its ##.
        plain = [text.replace("▁", " ").strip() for text in texts]
        plain = [text[2:] if text[:2] == "##" and text[2:3].isalnum() else text for text in plain]
        return pd.DataFrame({"text": plain, "piece": pieces})


def model_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in _MODEL_SUFFIXES)


def describe_model(label: str, model: Model, study_path: Path) -> ModelCard:
    """Raise RunError, with the fix, for a model that cannot be had or used."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # it would complain of no torch
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    folder = beside(study_path, model.name)
    if folder.is_dir():
        if not any((folder / file).is_file() for file in WEIGHT_FILES):
            raise RunError(f"{folder} holds no weights. It needs one of {', '.join(WEIGHT_FILES)}.")
        source = str(folder)
        revision = "files-" + digest([(p.name, file_sha256(p)) for p in model_files(folder)])
    elif model.name.startswith((".", "/", "~")):
        raise RunError(f"there is no folder {folder}. The path counts from the study's folder.")
    else:
        folder = fetch_description(model.name, model.revision)
        source, revision = model.name, folder.name
    try:
        return _read_card(label, model, folder, source, revision)
    except Exception as error:  # transformers raises many kinds for a broken folder
        reason = " ".join(str(error).split())[:300]
        if "trust_remote_code" in str(error):
            reason = 'it runs code of its own. If you trust that, add "trust_remote_code: true".'
        raise RunError(f'cannot use the model "{model.name}": {reason}') from None


def _read_card(label: str, model: Model, folder: Path, source: str, revision: str) -> ModelCard:
    from transformers import AutoConfig

    config = AutoConfig.from_pretrained(folder, trust_remote_code=model.trust_remote_code)
    if getattr(config, "is_encoder_decoder", False):
        raise RunError("it is an encoder-decoder. Choose an encoder (BERT) or a decoder (GPT-2).")
    causal = _is_causal(config)
    tokenizer = load_tokenizer(folder, config, causal, model.trust_remote_code)
    limit = getattr(config, "max_position_embeddings", None)
    if limit and ("roberta" in config.model_type or config.model_type in ("camembert", "mpnet")):
        limit -= tokenizer.pad_id + 1  # their positions start after the padding index
    # Where the config names no architecture, loading decides: missing weights are refused.
    names = config.architectures
    return ModelCard(
        label=label,
        source=source,
        revision=revision,
        trust_remote_code=model.trust_remote_code,
        causal=causal,
        layers=config.num_hidden_layers,
        heads=getattr(config, "num_attention_heads", 0),
        width=config.hidden_size,
        vocabulary=config.vocab_size,
        max_tokens=limit if limit and limit > 0 else None,
        has_lm_head=not names or any(name.endswith(_HEAD_SUFFIXES) for name in names),
        tokenizer=tokenizer,
    )


def _is_causal(config: Any) -> bool:
    """Tell from the config alone. The attention job verifies it on the model's real attention."""
    if getattr(config, "is_decoder", False) or getattr(config, "causal", False):
        return True
    names = " ".join(config.architectures or [])
    if "bert" in config.model_type or re.search("ForMaskedLM|WithLMHead", names):
        return False
    return bool(
        re.search("ForCausalLM|LMHeadModel", names)
        or re.search("gpt|^opt$|bloom|falcon|xglm|^mpt$|codegen|ctrl", config.model_type)
        or getattr(config, "num_key_value_heads", None)
    )
