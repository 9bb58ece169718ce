"""Describe a model from its config, without loading its weights."""

import inspect
import os
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from headwise.cache import remembered
from headwise.files import digest, file_sha256
from headwise.models.spec import ModelSpec, Precision
from headwise.problems import RunError, suggest
from headwise.stimuli.source import beside
from headwise.study.models import Model
from headwise.tokens import architecture
from headwise.tokens.hub import WEIGHT_FILES, fetch_description
from headwise.tokens.size import Size, count_parameters
from headwise.tokens.tokenizer import Tokenizer, load_tokenizer

_WEIGHT_SUFFIXES = (".safetensors", ".bin")
_MODEL_SUFFIXES = (".json", ".txt", ".model", ".py", *_WEIGHT_SUFFIXES)


@dataclass
class ModelCard:
    label: str
    source: str
    """A hub name, or an absolute folder."""
    revision: str
    """The hub commit, or a digest of the folder's files."""
    keys: Model
    causal: bool
    layers: int
    """Those with attention, if any have it."""
    heads: int
    size: Size
    vocabulary: int
    max_tokens: int | None
    has_lm_head: bool
    tokenizer: Tokenizer
    saved_as: str
    """The type of its weights."""

    @property
    def start_token(self) -> str | None:
        token = self.tokenizer.bos_id
        return self.tokenizer.piece(token) if self.causal and token is not None else None

    def spec(self, precision: Precision) -> ModelSpec:
        return ModelSpec(
            label=self.label,
            revision=self.revision,
            trust_remote_code=self.keys.trust_remote_code,
            causal=self.causal,
            layers=self.layers,
            heads=self.heads,
            pad_id=self.tokenizer.pad_id,
            precision=precision,
            weights=self.keys.weights,
            gpus=self.keys.gpus,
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


def describe_model(
    label: str, model: Model, study_path: Path, is_checkpoint: bool = False
) -> ModelCard:
    """Raise RunError, with the fix, for a model that cannot be had or used."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # it would complain of no torch
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    folder = beside(study_path, model.name)
    if folder.is_dir():
        folder = folder / str(model.revision) if is_checkpoint else folder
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
        read = partial(_read_card, label, model, folder, source, revision)
        if source == str(folder) or model.trust_remote_code:
            return read()
        # A commit never changes, and transformers takes most of a check's time to import.
        key = [label, model.model_dump_json(), str(folder), _described_by(folder), _readers()]
        return remembered("cards", key, read, worth_keeping=lambda card: card.size.exact)
    except Exception as error:  # transformers raises many kinds for a broken folder
        reason = " ".join(str(error).split())[:300]
        if "trust_remote_code" in str(error):
            reason = 'it runs code of its own. If you trust that, add "trust_remote_code: true".'
        raise RunError(f'cannot use the model "{model.name}": {reason}') from None


def _described_by(folder: Path) -> list[tuple[str, int]]:
    """An interrupted download leaves only some of these, and perhaps another tokenizer."""
    files = (path for path in model_files(folder) if path.suffix not in _WEIGHT_SUFFIXES)
    return [(path.name, path.stat().st_size) for path in files]


def _readers() -> list[str]:
    code = [*sorted(Path(__file__).parent.glob("*.py")), Path(inspect.getfile(Model))]
    return [*map(file_sha256, code), *map(version, ("transformers", "tokenizers", "pydantic"))]


def _read_card(label: str, model: Model, folder: Path, source: str, revision: str) -> ModelCard:
    from transformers import AutoConfig

    config = AutoConfig.from_pretrained(folder, trust_remote_code=model.trust_remote_code)
    if getattr(config, "is_encoder_decoder", False):
        raise RunError("it is an encoder-decoder. Choose an encoder (BERT) or a decoder (GPT-2).")
    if getattr(config, "quantization_config", None):
        raise RunError("its weights are quantised. Choose the checkpoint that they were made from.")
    text, causal = config.get_text_config(), architecture.is_causal(config)
    tokenizer = load_tokenizer(folder, text, causal, model.trust_remote_code)
    if model.start_token:
        tokenizer = _starting_with(model.start_token, tokenizer)
    return ModelCard(
        label=label,
        source=source,
        revision=revision,
        keys=model,
        causal=causal,
        layers=architecture.attention_layers(text),
        heads=getattr(text, "num_attention_heads", 0),
        size=count_parameters(folder, None if source == str(folder) else source, config),
        vocabulary=text.vocab_size,
        max_tokens=architecture.token_limit(text, tokenizer.pad_id),
        has_lm_head=architecture.has_lm_head(config),
        tokenizer=tokenizer,
        saved_as=str(getattr(config, "dtype", None) or "float32").removeprefix("torch."),
    )


def _starting_with(token: str, tokenizer: Tokenizer) -> Tokenizer:
    if not tokenizer.causal:
        raise RunError('an encoder\'s input has its own template. Remove "start_token".')
    if (found := tokenizer.backend.token_to_id(token)) is None:
        choices = suggest(token, map(tokenizer.piece, sorted(tokenizer.control_ids)))
        raise RunError(f'"{token}" is not one of its tokens. {choices}')
    return replace(tokenizer, bos_id=found)
