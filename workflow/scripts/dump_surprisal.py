from headwise.files import write_json
from headwise.jobs.forward import DumpSurprisal
from headwise.jobs.running import Snakemake, running
from headwise.models.dumps import answer_table
from headwise.models.loading import Setup
from headwise.models.opening import open_network
from headwise.models.predictions import token_answers
from headwise.tables import tables_in, write_parquet_parts

snakemake: Snakemake

with running(DumpSurprisal, snakemake) as (job, folder):
    network = open_network(Setup.for_job(job, snakemake.threads), "language_model")
    requests = job.asked(tables_in(folder))
    answers = token_answers(network, requests, job.vocabulary(tables_in(folder)))
    write_parquet_parts([answer_table(requests, answers)], folder / job.answers)
    write_json(network.setup.notes.stated(), folder / job.notes)
