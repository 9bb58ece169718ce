"""Count a model's parameters from its weights' metadata, without downloading them."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import GatedRepoError

from headwise.tokens.hub import WEIGHT_FILES, hub_failure, shards

Tensors = Iterable[tuple[str, list[int]]]
"""Each one's type and shape."""


class Size(NamedTuple):
    parameters: int
    exact: bool


def count_parameters(folder: Path, hub_name: str | None, config: Any) -> Size:
    """For a hub model, `folder` is named after the commit, and may lack the weights."""
    single, index = (folder / name for name in WEIGHT_FILES[:2])
    choices = [[single.name], *([shards(index)] if index.is_file() else [])]
    for files in choices:
        with suppress(OSError, ValueError):  # loading will say what is wrong with a file
            return _counted(own for file in files for own in _header(folder / file))
    for files in choices if hub_name else []:
        try:
            return _counted(own for f in files for own in _remote_header(hub_name, folder.name, f))
        except GatedRepoError as error:
            raise hub_failure(str(hub_name), error) from None
        except Exception:  # the download will say why, if it fails too
            continue
    width = 2 if "16" in str(getattr(config, "dtype", "")) else 4
    return Size(_bytes(folder, hub_name) // width or _from_shape(config.get_text_config()), False)


def _counted(tensors: Tensors) -> Size:
    """Older checkpoints also store their attention masks, as 1 × 1 × n × n."""
    learned = (shape for kind, shape in tensors if "F" in kind and shape[:2] != [1, 1])
    return Size(sum(map(math.prod, filter(None, learned))), True)


def _header(file: Path) -> Tensors:
    with file.open("rb") as stream:
        header = json.loads(stream.read(min(int.from_bytes(stream.read(8), "little"), 10**8)))
    return [(own["dtype"], own["shape"]) for key, own in header.items() if key != "__metadata__"]


def _remote_header(name: Any, revision: str, file: str) -> Tensors:
    tensors = HfApi().parse_safetensors_file_metadata(name, file, revision=revision).tensors
    return [(own.dtype, own.shape) for own in tensors.values()]


def _bytes(folder: Path, hub_name: str | None) -> int:
    for name in WEIGHT_FILES:
        file = folder / name
        with suppress(Exception):
            if file.suffix == ".json":
                return int(json.loads(file.read_text())["metadata"]["total_size"])
            if file.is_file() or not hub_name:
                return file.stat().st_size
            return get_hf_file_metadata(hf_hub_url(hub_name, name, revision=folder.name)).size or 0
    return 0


def _from_shape(text: Any) -> int:
    width = getattr(text, "hidden_size", 0)
    return int(12 * getattr(text, "num_hidden_layers", 0) * width**2 + text.vocab_size * width)
