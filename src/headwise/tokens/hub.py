"""Get a model's files from the Hugging Face hub, or from its cache when offline."""

import json
from pathlib import Path

from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError

from headwise.problems import RunError

# In order of preference. Older repositories, such as KoBERT's, have only the pickled kind.
WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


def _unreachable(name: str, error: Exception) -> RunError:
    reason = next((line for line in str(error).splitlines() if line.strip()), type(error).__name__)
    return RunError(
        f'cannot get the model "{name}": it is not a folder, and the hub gave "{reason[:160]}". '
        'Check the name and the connection, or put a local copy\'s folder under "models".'
    )


def fetch_description(name: str, revision: str | None) -> Path:
    """Return a folder with the config and the tokenizer. Its name is the revision's commit."""
    try:
        return Path(
            snapshot_download(
                name,
                revision=revision,
                allow_patterns=["*.json", "*.txt", "*.model", "*.py"],
                ignore_patterns=["*/*"],
            )
        )
    except Exception as error:  # the hub's client lets several libraries' errors through
        cached = None
        if name.count("/") <= 1 and not name.startswith((".", "/")):
            cached = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(cached, str):
            return Path(cached).parent
        raise _unreachable(name, error) from None


def has_weights(name: str, revision: str) -> bool:
    """Whether a job will find all of them without a network."""
    for file in WEIGHT_FILES:
        if isinstance(path := try_to_load_from_cache(name, file, revision=revision), str):
            return all(_is_cached(name, shard, revision) for shard in _shards(Path(path)))
    return False


def fetch_weights(name: str, revision: str) -> Path:
    """Return the folder that holds the model's weights, downloading them once."""
    if Path(name).is_absolute():
        return Path(name)
    try:
        # The cached kind first, so that an offline job never asks for one that does not exist.
        for file in sorted(WEIGHT_FILES, key=lambda file: not _is_cached(name, file, revision)):
            try:
                path = Path(hf_hub_download(name, file, revision=revision))
            except EntryNotFoundError:
                continue
            for shard in _shards(path):
                hf_hub_download(name, shard, revision=revision)
            return path.parent
        raise FileNotFoundError("no PyTorch or safetensors weights could be downloaded")
    except Exception as error:
        raise _unreachable(name, error) from None


def _shards(file: Path) -> list[str]:
    is_index = file.suffix == ".json"
    return sorted(set(json.loads(file.read_text())["weight_map"].values())) if is_index else []


def _is_cached(name: str, file: str, revision: str) -> bool:
    return isinstance(try_to_load_from_cache(name, file, revision=revision), str)
