"""The per-user cache that all studies and output folders share."""

import os
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("HEADWISE_CACHE"):
        return Path(chosen).expanduser().resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "headwise"
