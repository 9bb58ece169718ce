from headwise.jobs.model import FetchWeights
from headwise.jobs.running import Snakemake, running
from headwise.tokens.hub import fetch_weights

snakemake: Snakemake

with running(FetchWeights, snakemake) as (job, folder):
    fetch_weights(job.source, job.revision)
