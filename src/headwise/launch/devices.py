"""Decide, before any job starts, whether the model jobs ask for a GPU."""

import os
import shutil
import subprocess
import sys

from headwise.files import Json
from headwise.problems import RunError, suggest

DEVICES = ("auto", "cpu", "cuda", "mps")
CUDA_VERSION = "12.9"


def choose_hardware(wanted: str, gpu: bool | None, on_cluster: bool) -> Json:
    """`wanted` is the study's device, and `gpu` overrules whether to ask for one."""
    if wanted not in DEVICES:
        raise RunError(f'"{wanted}" is not a device. {suggest(wanted, DEVICES)}')
    if gpu is None:
        gpu = on_cluster or wanted == "cuda" or (wanted == "auto" and has_nvidia_gpu())
    # A job that was given a GPU must use it, or stop; only an outright "cpu" lets it off.
    device = "cuda" if gpu and wanted == "auto" else wanted
    if device == "cuda" and on_cluster:
        os.environ.setdefault("CONDA_OVERRIDE_CUDA", CUDA_VERSION)  # a login node has no GPU
    elif device == "cuda" and not has_nvidia_gpu():
        raise RunError('The run asks for a GPU, and this machine shows none. Set "device: cpu".')
    return {"gpus": int(gpu), "device": device}


def has_nvidia_gpu() -> bool:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or sys.platform != "linux" or not shutil.which("nvidia-smi"):
        return False
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False)
    return listing.returncode == 0 and "GPU" in listing.stdout
