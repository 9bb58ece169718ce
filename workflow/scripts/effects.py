from headwise.jobs.measures import Effects
from headwise.jobs.running import Snakemake, running
from headwise.measures.sources import Sources
from headwise.tables import tables_in, write_parquet

snakemake: Snakemake

with running(Effects, snakemake) as (job, folder):
    (table,) = job.writes()
    write_parquet(Sources(job.planned, tables_in(folder)).effects(), folder / table)
