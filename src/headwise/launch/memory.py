"""Refuse a model that cannot fit, before it is downloaded."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from headwise.jobs.model import ModelJob
from headwise.jobs.training import TrainEpoch
from headwise.launch.devices import Hardware
from headwise.problems import Findings

GIGABYTE = 10**9


def least_bytes(job: ModelJob) -> int:
    """Training keeps gradients and two Adam moments beside the weights."""
    each = 2 if job.model.weights == "bfloat16" else 4
    return job.parameters * each * (4 if isinstance(job, TrainEpoch) else 1)


def refuse_what_cannot_fit(
    jobs: Iterable[ModelJob], hardware: Hardware, elsewhere: bool, each: float | None, study: Path
) -> None:
    """`each` is the memory of one GPU in GB, if the study states it."""
    findings, on_gpu = Findings(), hardware.device == "cuda"
    local = _gpu_bytes() if on_gpu and not elsewhere else []
    for job in jobs:
        model, place = job.model, f"models.{job.model.label}"
        if on_gpu and not elsewhere and model.gpus > len(local) > 0:
            message = f"asks for {model.gpus} GPUs, and this machine shows {len(local)}."
            findings.error(str(study), place, f'{message} Lower "gpus".')
        if on_gpu:
            room = sum(local[: model.gpus]) or (each or 0) * 2**30 * model.gpus
        else:
            room = 0 if elsewhere else os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if 0 < room < least_bytes(job):
            findings.error(str(study), place, _too_large(job, room, on_gpu))
    findings.raise_errors()


def _too_large(job: ModelJob, room: float, on_gpu: bool) -> str:
    trains = isinstance(job, TrainEpoch)
    ways = [
        *['halve that with "weights: bfloat16"'] * (job.model.weights == "float32" and not trains),
        *['spread it with "gpus"'] * (on_gpu and not trains),
        "use a larger machine or a smaller model",
    ]
    return (
        f"its {job.parameters / GIGABYTE:.1f} billion parameters need at least "
        f"{least_bytes(job) / GIGABYTE:.0f} GB{' to train' * trains}, and "
        f"{'its GPUs have' if on_gpu else 'this machine has'} {room / GIGABYTE:.0f} GB. "
        f"You can {', or '.join(ways)}."
    )


def _gpu_bytes() -> list[int]:
    """Return the memory of each GPU that a job will see, or nothing where that is not known."""
    command = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        command.append(f"--id={visible}")
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    return [int(line) * 2**20 for line in lines] if all(map(str.isdigit, lines)) else []
