from headwise.files import write_json
from headwise.jobs.forward import DumpChanged
from headwise.jobs.running import Snakemake, running
from headwise.models.changed_answers import changed_answers
from headwise.models.checkpoints import load_trained_weights
from headwise.models.classifier import Classifier
from headwise.models.dumps import answer_table
from headwise.models.loading import Setup
from headwise.models.opening import open_network
from headwise.tables import tables_in, write_parquet_parts

snakemake: Snakemake

with running(DumpChanged, snakemake) as (job, folder):
    setup, read = Setup.for_job(job, snakemake.threads), tables_in(folder)
    if job.classes:
        network = Classifier(setup, job.classes, job.run.seed or 0).network
        load_trained_weights(network.model, folder / job.reads()[0])
    else:
        network = open_network(setup, "language_model")
    requests = job.asked(read)
    answers = changed_answers(network, requests, job.vocabulary(read), job.sentences(read))
    write_parquet_parts([answer_table(requests, answers)], folder / job.answers)
    write_json(setup.notes.stated(), folder / job.notes)
