from headwise.jobs.analyses import Analyse
from headwise.jobs.running import Snakemake, running
from headwise.tables import read_parquet

snakemake: Snakemake

with running(Analyse, snakemake) as (job, folder):
    columns = read_parquet(folder / job.columns)
    result = job.procedure.run(folder / job.values, columns, folder / job.folder)
    result.write(folder / job.record)
