from headwise.jobs.measures import Values
from headwise.jobs.running import Snakemake, running
from headwise.measures.heads import read_heads, value_at_head
from headwise.measures.means import cell_means
from headwise.measures.of_heads import HeadMeasure
from headwise.measures.sources import Sources
from headwise.tables import tables_in, write_parquet, write_tsv

snakemake: Snakemake

with running(Values, snakemake) as (job, folder):
    table, means = job.writes()
    if isinstance(job.planned.measure, HeadMeasure):
        values = value_at_head(read_heads(folder / job.reads()[0]), job.planned.measure)
    else:
        values = Sources(job.planned, tables_in(folder)).values()
    write_parquet(values, folder / table)
    write_tsv(cell_means(values, job.planned.levels), folder / means)
