from headwise.files import write_json
from headwise.job import logged
from headwise.models.classifier import Classifier
from headwise.models.loading import Setup
from headwise.tables import read_records, write_records

with logged(snakemake.log[0]):
    setup = Setup.for_job(snakemake.params.model, snakemake.params.place, snakemake.threads)
    seed = int(snakemake.wildcards.seed)
    classifier = Classifier(setup, snakemake.params.classes, seed)
    predictions = classifier.predict(read_records(snakemake.input.examples))
    write_records(predictions, snakemake.output.predictions)
    write_json(setup.record(seed=seed, epoch=0, loss=None), snakemake.output.record)
