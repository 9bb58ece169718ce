from headwise.files import write_json
from headwise.jobs.running import Snakemake, running
from headwise.jobs.training import TrainEpoch, state_files
from headwise.models.loading import Setup
from headwise.models.spec import Example
from headwise.models.training import Trainer
from headwise.tables import read_records, write_records

snakemake: Snakemake

with running(TrainEpoch, snakemake) as (job, folder):
    setup = Setup.for_job(job, snakemake.threads)
    examples = read_records(folder / job.examples, Example)
    trainer = Trainer(setup, job.recipe, examples, job.seed)
    if job.epoch > 1:
        trainer.restore(*(folder / path for path in job.reads()))
    setup.notes.seed, setup.notes.epoch = job.seed, job.epoch
    setup.notes.loss = trainer.train_epoch(job.epoch)
    trainer.save(*(folder / path for path in state_files(job.run)))
    write_records(trainer.predict(examples), folder / job.predictions)
    write_json(setup.notes.stated(), folder / job.notes)
