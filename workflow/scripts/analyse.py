from headwise.jobs.analyses import Analyse
from headwise.jobs.running import Snakemake, running
from headwise.tables import read_parquet

snakemake: Snakemake

with running(Analyse, snakemake) as (job, folder):
    columns = read_parquet(folder / job.columns)
    values = [folder / file for file in job.reads()]
    result = job.procedure.run(values, columns, folder / job.folder)
    result.write(folder / job.record)
