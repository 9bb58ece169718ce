from headwise.files import write_json
from headwise.job import logged
from headwise.models.loading import Setup
from headwise.models.training import Trainer
from headwise.tables import read_records, write_records

with logged(snakemake.log[0]):
    setup = Setup.for_job(snakemake.params.model, snakemake.params.place, snakemake.threads)
    seed, epoch = int(snakemake.wildcards.seed), int(snakemake.wildcards.epoch)
    examples = read_records(snakemake.input.examples)
    trainer = Trainer(setup, snakemake.params.training, examples, seed)
    if epoch > 1:
        trainer.restore(snakemake.input.weights, snakemake.input.optimiser)
    loss = trainer.train_epoch(epoch)
    trainer.save(snakemake.output.weights, snakemake.output.optimiser)
    write_records(trainer.predict(examples), snakemake.output.predictions)
    write_json(setup.record(seed=seed, epoch=epoch, loss=loss), snakemake.output.record)
