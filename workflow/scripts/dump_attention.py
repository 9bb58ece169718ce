from headwise.files import write_json
from headwise.jobs.forward import DumpAttention
from headwise.jobs.running import Snakemake, running
from headwise.models.attention import attention_answers
from headwise.models.checkpoints import load_trained_weights
from headwise.models.dumps import answer_table
from headwise.models.loading import Setup
from headwise.models.opening import open_network
from headwise.tables import tables_in, write_parquet_parts

snakemake: Snakemake

with running(DumpAttention, snakemake) as (job, folder):
    network = open_network(Setup.for_job(job, snakemake.threads), "base")
    for weights in job.reads():
        load_trained_weights(network.model, folder / weights)
    batches = attention_answers(network, job.asked(tables_in(folder)))
    write_parquet_parts((answer_table(*batch) for batch in batches), folder / job.answers)
    write_json(network.setup.notes.stated(), folder / job.notes)
