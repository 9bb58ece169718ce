"""Keep a job inside its own conda env."""

import atexit
import gc
import os
import sys
from pathlib import Path

from headwise.handover import hand_over

HOST_PREFIX_VARIABLE = "HEADWISE_HOST_PREFIX"


def settle_into_job_env() -> None:
    """In a job, remove the search paths that Snakemake appends to a job's own.

    They let a job find headwise, but they would also supply any package that the env lacks,
    unpinned and perhaps compiled for another Python.
    """
    if os.environ.get(HOST_PREFIX_VARIABLE, sys.prefix) != sys.prefix:
        sys.path[:] = [entry for entry in sys.path if Path(entry).is_relative_to(sys.prefix)]
        hand_over()
        spare_the_collector()


def spare_the_collector() -> None:
    """Imports make up to a million objects, which it would keep scanning, and free at the end."""
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)
