"""Load a model onto the job's device, refusing one whose weights are not all there."""

import ctypes
import platform
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
import transformers

from headwise.files import Json
from headwise.problems import RunError

Purpose = Literal["base", "language_model", "classifier"]


@dataclass
class Setup:
    model: Json
    """The model's description from the check, with the study's `precision`."""
    folder: str
    device: torch.device
    notes: Json = field(default_factory=dict)
    """What the job found out on its way, for its record."""

    @classmethod
    def for_job(cls, model: Json, place: Json, threads: int) -> "Setup":
        torch.set_num_threads(threads)
        keep_freed_memory()
        return cls(model, place["folder"], choose_device(place["device"]))

    @property
    def label(self) -> str:
        return self.model["label"]

    @property
    def reduced_precision(self) -> bool:
        return self.model["precision"] == "bfloat16"

    def autocast(self) -> AbstractContextManager[Any]:
        if not self.reduced_precision:
            return nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16)

    def full_precision(self) -> AbstractContextManager[Any]:
        if not self.reduced_precision:
            return nullcontext()
        return torch.autocast(self.device.type, enabled=False)

    def to_device(self, array: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(np.ascontiguousarray(array))
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)

    def record(self, **details: object) -> Json:
        on_gpu = self.device.type == "cuda"
        return {
            "model": self.label,
            "revision": self.model["revision"],
            "device": self.device.type,
            "hardware": torch.cuda.get_device_name() if on_gpu else platform.machine(),
            "threads": torch.get_num_threads(),
            "precision": self.model["precision"],
            "versions": {"torch": str(torch.__version__), "transformers": transformers.__version__},
            **self.notes,
            **details,
        }


def keep_freed_memory() -> None:
    """glibc would hand each layer's states back to the system, and fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 * 2**20)
        mallopt(trim_threshold, 2**30)


def choose_device(wanted: str) -> torch.device:
    """ "cuda" is the first GPU that the job can see, which is the one that a cluster gave it."""
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if wanted == "auto":
        return torch.device(next(name for name, present in available.items() if present))
    if not available[wanted]:
        raise RunError(
            f"this job asked for a GPU ({wanted}) and found none on {platform.node()}. Check the "
            'partition and the driver, or set "device: cpu" to run on the CPU on purpose.'
        )
    return torch.device(wanted)


def load_model(setup: Setup, purpose: Purpose, **options: Any) -> Any:
    """Return the model in evaluation mode."""
    causal = setup.model["causal"]
    loader = {
        "base": transformers.AutoModel,
        "language_model": (
            transformers.AutoModelForCausalLM if causal else transformers.AutoModelForMaskedLM
        ),
        "classifier": transformers.AutoModelForSequenceClassification,
    }[purpose]
    if purpose == "base":
        options["attn_implementation"] = "eager"  # the faster kinds return no attention
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        network, report = loader.from_pretrained(
            setup.folder,
            dtype=torch.float32,
            weights_only=True,
            trust_remote_code=setup.model["trust_remote_code"],
            ignore_mismatched_sizes=True,  # judged below, with the missing ones
            output_loading_info=True,
            **options,
        )
    except Exception as error:  # each file format fails in its own way
        reason = " ".join(str(error).split())[:300]
        raise RunError(f"cannot load {setup.label} from {setup.folder}: {reason}") from None
    made_up = {*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])}
    if purpose == "classifier":
        made_up = {name for name in made_up if name.startswith(f"{network.base_model_prefix}.")}
    # A pooler is unused by attention and surprisal, and is trained along with a classifier.
    if needed := sorted(name for name in made_up if "pooler." not in name):
        raise RunError(
            f"{setup.label} lacks {len(needed)} weights that this measure needs, such as "
            f"{needed[0]}; they would be random. Use a checkpoint that has them, which for "
            "surprisal means one with a language-model head."
        )
    network.config.use_cache = False
    setup.notes["architecture"] = type(network).__name__
    return network.to(setup.device).eval()
