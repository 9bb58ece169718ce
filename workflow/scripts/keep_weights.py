import shutil

from headwise.files import replacing
from headwise.jobs.running import Snakemake, running
from headwise.jobs.training import KeepWeights

snakemake: Snakemake

with running(KeepWeights, snakemake) as (job, folder):
    (state,), (kept,) = job.reads(), job.writes()
    with replacing(folder / kept) as scratch:
        shutil.copyfile(folder / state, scratch)
