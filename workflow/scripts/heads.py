from headwise.jobs.measures import Heads
from headwise.jobs.running import Snakemake, running
from headwise.measures.heads import head_tables
from headwise.measures.sources import Sources
from headwise.tables import tables_in, write_parquet_parts

snakemake: Snakemake

with running(Heads, snakemake) as (job, folder):
    (table,) = job.writes()
    write_parquet_parts(head_tables(Sources(job.planned, tables_in(folder))), folder / table)
