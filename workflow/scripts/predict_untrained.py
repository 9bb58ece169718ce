from headwise.files import write_json
from headwise.jobs.running import Snakemake, running
from headwise.jobs.training import PredictUntrained
from headwise.models.classifier import Classifier
from headwise.models.loading import Setup
from headwise.models.spec import Example
from headwise.tables import read_records, write_records

snakemake: Snakemake

with running(PredictUntrained, snakemake) as (job, folder):
    setup = Setup.for_job(job, snakemake.threads)
    classifier = Classifier(setup, job.classes, job.seed)
    predictions = classifier.predict(read_records(folder / job.examples, Example))
    write_records(predictions, folder / job.predictions)
    setup.notes.seed, setup.notes.epoch = job.seed, job.epoch
    write_json(setup.notes.stated(), folder / job.notes)
