# Get conda, and start the session that checks each study when the DAG first needs it.

import atexit
import os
from functools import partial

from snakemake.logging import logger

from headwise.launch.code_digest import script_digest
from headwise.launch.conda import envs_folder, prepare_conda
from headwise.launch.session import Launch, Session, study_name
from headwise.launch.start import FETCH_VARIABLE

if workflow.is_main_process:
    conda_base = prepare_conda()
    settings = workflow.deployment_settings
    settings.conda_prefix = settings.conda_prefix or envs_folder()
    settings.conda_base_path = settings.conda_base_path or conda_base
    # These come several times for every job, and would bury the progress lines.
    chatter = ("Activating conda", "Select jobs to execute", "Execute ", "Removing temporary")
    logger.addFilter(lambda record: not str(record.msg).startswith(chatter))


def launch():
    # Snakemake knows its executor only after it has read the Snakefile. It has none at all for
    # --dag, --summary and the like, or when it only makes envs, as the fetch commands have it do.
    fetch = os.environ.get(FETCH_VARIABLE)
    only_looks = workflow.dryrun or (workflow.executor_plugin is None and not fetch)
    on_cluster = fetch == "cluster" or workflow.non_local_exec
    return Launch(workflow.is_main_process, only_looks, on_cluster)


def finished():
    dag = workflow.dag
    return dag is not None and not any(dag.needrun_jobs())


session = Session(config, launch)
code = partial(script_digest, Path(workflow.basedir, "workflow", "scripts"))
# Not `onsuccess`, which is skipped when there is nothing to do.
atexit.register(lambda: session.close(finished))


onstart:
    session.envs_are_ready()
