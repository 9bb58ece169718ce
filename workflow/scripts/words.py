from headwise.jobs.measures import Words
from headwise.jobs.running import Snakemake, running
from headwise.measures.sources import Sources
from headwise.tables import tables_in, write_parquet, write_tsv

snakemake: Snakemake

with running(Words, snakemake) as (job, folder):
    table, text = job.writes()
    words = Sources(job.planned, tables_in(folder)).words()
    write_parquet(words, folder / table)
    write_tsv(words, folder / text)
