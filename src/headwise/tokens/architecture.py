"""Ask transformers what kind of model a config describes."""

from importlib import import_module
from importlib.resources import files
from typing import Any

_HEAD_SUFFIXES = ("LMHeadModel", "ForCausalLM", "ForMaskedLM", "ForPreTraining")


def _known() -> tuple[dict[str, str], dict[str, str]]:
    """Return the class of each type of decoder, and of each masked encoder."""
    # Without torch, "from … import" would give a placeholder.
    auto = import_module("transformers.models.auto.modeling_auto")
    decoders = (
        auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES | auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    )
    return decoders, auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES


def is_causal(config: Any) -> bool:
    """Every job verifies this on the model itself."""
    text, (decoders, encoders) = config.get_text_config(), _known()
    if getattr(text, "is_decoder", False) or getattr(text, "causal", False):
        return True
    if config.model_type in encoders or config.model_type in decoders:
        return config.model_type not in encoders
    own = [*getattr(config, "auto_map", {}), *(config.architectures or [])]
    masked = any(name.endswith("ForMaskedLM") for name in own)
    return not masked and (
        text.model_type in decoders.keys() - encoders.keys()
        or any(name.endswith(_HEAD_SUFFIXES[:2]) for name in own)
    )


def has_lm_head(config: Any) -> bool:
    """Where the config names no architecture, loading decides: missing weights are refused."""
    names = config.architectures
    suffixes = (*_HEAD_SUFFIXES, "ForConditionalGeneration")
    own = {classes.get(config.model_type) for classes in _known()}
    return not names or any(name in own or name.endswith(suffixes) for name in names)


def attention_layers(text: Any) -> int:
    """A hybrid model has other layers between those with attention."""
    kinds = getattr(text, "layer_types", None) or getattr(text, "layers_block_type", None)
    found = [kind for kind in kinds or [] if "attention" in kind and "linear" not in kind]
    return len(found) or int(getattr(text, "num_hidden_layers", 0))


def token_limit(text: Any, pad_id: int) -> int | None:
    limit = getattr(text, "max_position_embeddings", None) or getattr(text, "max_seq_len", 0)
    if limit and limit > 0 and _counts_from_padding(text):
        limit -= pad_id + 1
    return limit if limit and limit > 0 else None


def _counts_from_padding(text: Any) -> bool:
    """RoBERTa's kind does. No config says so, and without torch its code can only be read."""
    package, _, module = type(text).__module__.rpartition(".")
    if not package.startswith("transformers.models."):
        return "roberta" in text.model_type
    code = files(package) / f"{module.replace('configuration', 'modeling')}.py"
    return code.is_file() and "def create_position_ids_from_input_ids" in code.read_text("utf-8")
