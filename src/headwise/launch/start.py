"""Hand over to Snakemake. `./run` and the `headwise` command both end here."""

import io
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import redirect_stderr
from typing import NamedTuple, NoReturn

from headwise.isolation import spare_the_collector
from headwise.launch.interrupt import stop_plainly_on_interrupt

PURPOSE_VARIABLE = "HEADWISE_PURPOSE"
"""Any of "fetch" and "cluster". Snakemake hides its executor from a dry run and from a fetch,
which should plan for the cluster all the same."""


class Placement(NamedTuple):
    on_cluster: bool
    names_cores: bool


def start_snakemake(arguments: Sequence[str], fetch_only: bool) -> NoReturn:
    stop_plainly_on_interrupt()
    spare_the_collector()
    placement = find_placement(arguments)
    # On a cluster, --cores all would hold all jobs together to the login node's cores.
    added = [] if placement.on_cluster or placement.names_cores else ["--cores", "all"]
    added += ["--conda-create-envs-only"] * fetch_only
    if purpose := ["fetch"] * fetch_only + ["cluster"] * placement.on_cluster:
        os.environ[PURPOSE_VARIABLE] = " ".join(purpose)
    from snakemake.cli import main

    sys.argv[1:] = [*added, *arguments]
    sys.exit(main())


def cancel_scheduler_timers() -> None:
    """Snakemake's rate limiter leaves a timer running, for which the exit would wait a second."""
    for own in threading.enumerate():
        if isinstance(own, threading.Timer) and "JobScheduler" in repr(own.function):
            own.cancel()


def find_placement(arguments: Sequence[str]) -> Placement:
    """A profile may name any executor, so ask Snakemake; but only then, as asking takes a while."""
    flags = ("--profile", "--workflow-profile", "--executor", "-e")
    if not any(word.startswith(flags) for word in arguments) and not os.getenv("SNAKEMAKE_PROFILE"):
        return Placement(on_cluster=False, names_cores=False)
    from snakemake.cli import parse_args
    from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

    try:
        with redirect_stderr(io.StringIO()):
            _, parsed = parse_args(list(arguments))
        executor = ExecutorPluginRegistry().get_plugin(parsed.executor or "local")
    except (Exception, SystemExit):  # Snakemake meets the same fault next, and explains it
        return Placement(on_cluster=False, names_cores=False)
    return Placement(executor.common_settings.non_local_exec, bool(parsed.cores or parsed.jobs))


if __name__ == "__main__":
    fetching = sys.argv[1:2] == ["fetch"]
    start_snakemake(sys.argv[1 + fetching :], fetching)
