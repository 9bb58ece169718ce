"""Estimate a job's memory and time, generously: a cluster ends a job that exceeds either."""

from headwise.files import Json

BASE_MB = 2000
BASE_MINUTES = 10
# A quarter of what two laptop cores reach, and a hundredth of an older GPU's peak.
FLOPS_PER_MINUTE = {"cpu": 40e9 * 60, "gpu": 200e9 * 60}


def job_size(plan: Json, stage: str, model: str | None, dump: Json | None) -> dict[str, int]:
    """Return `mem_mb` and `runtime` in minutes."""
    if model is None or stage == "tables":
        training = plan["training"]
        repeats = len(training["seeds"]) * (training["settings"]["epochs"] + 1) if training else 1
        rows = training["sides"]["test"] if training else plan["stimuli"]["rows"]
        observations = rows * repeats * len(plan["models"])
        minutes = (
            30 + observations // 500 if stage == "fit" else BASE_MINUTES + observations // 5000
        )
        return {"mem_mb": BASE_MB + observations // 50, "runtime": minutes}
    parameters = plan["parameters"][model]
    tokens = dump["tokens"] if dump else plan["training"]["tokens"][model]
    # Training keeps gradients and two Adam moments, and costs three forward passes.
    copies, flops = (6, 6) if stage == "training" else (2, 2)
    speed = FLOPS_PER_MINUTE["gpu" if plan["launch"]["device"] == "cuda" else "cpu"]
    return {
        "mem_mb": BASE_MB + copies * parameters * 4 // 10**6,
        "runtime": BASE_MINUTES + int(flops * parameters * tokens / speed),
    }
