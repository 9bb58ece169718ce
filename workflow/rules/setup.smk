# Point Snakemake to a conda, and start the session that checks a study when the DAG first needs it.

import atexit
import os

from snakemake.io import IOFile

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from headwise.isolation import spare_the_collector
from headwise.launch.conda import envs_folder, prepare_conda
from headwise.launch.console import Console
from headwise.launch.format_1 import Recorded
from headwise.launch.interrupt import leave_interrupts_to_snakemake, stop_plainly_on_interrupt
from headwise.launch.session import Launch, Session
from headwise.launch.start import PURPOSE_VARIABLE, cancel_scheduler_timers

is_main_workflow = workflow.modifier.is_main_snakefile()
if workflow.modifier.path_modifier.modify("path", "output") != "path":
    raise WorkflowError('headwise takes no "prefix". Name the folder as "results" in its config.')

if workflow.is_main_process:
    settings = workflow.deployment_settings
    settings.conda_base_path = prepare_conda(settings.conda_base_path)
    settings.conda_prefix = settings.conda_prefix or envs_folder()

if workflow.is_main_process and is_main_workflow:
    stop_plainly_on_interrupt()
    spare_the_collector()


def launch():
    # Snakemake knows its executor only after it has read the Snakefile. It has none at all for
    # --dag, --report and the like, or when it only makes envs, as the fetch commands have it do.
    purpose = os.environ.get(PURPOSE_VARIABLE, "").split()
    fetch = "fetch" in purpose
    for_cluster = "cluster" in purpose and (fetch or workflow.dryrun)
    return Launch(
        main_process=workflow.is_main_process,
        only_looks=workflow.dryrun or (workflow.executor_plugin is None and not fetch),
        fetches=fetch,
        on_cluster=for_cluster or workflow.non_local_exec,
        recorded=recorded,
    )


def recorded(path):
    file = IOFile(path)
    params, inputs = workflow.persistence.params(file), workflow.persistence.input(file)
    return Recorded(params, inputs) if params else None


def finished():
    dag = workflow.dag
    return dag is not None and not any(dag.needrun_jobs())


session = Session(config, launch)
if workflow.is_main_process and is_main_workflow and not workflow.output_settings.verbose:
    console = Console(session.due_jobs, runs=lambda: not launch().only_looks)
    for handler in logger.handlers:
        if handler.name == "DefaultStreamHandler":
            handler.filters.insert(0, console)
# Not in `onsuccess`, which is skipped when there is nothing to do.
atexit.register(lambda: session.close(finished))


onstart:
    session.envs_are_ready()
    # One study finishes first, so that there is a report to read meanwhile.
    workflow.dag.priorityfiles.add(session.first_report())
    workflow.dag.update_priority()
    leave_interrupts_to_snakemake()


onsuccess:
    cancel_scheduler_timers()
    session.fail_if_an_analysis_did()
