from headwise.files import write_json
from headwise.job import logged
from headwise.measures.dumps import attention_dump
from headwise.models.attention import region_attention
from headwise.models.checkpoints import load_trained_weights
from headwise.models.fastest import open_network
from headwise.models.loading import Setup
from headwise.tables import read_records, write_parquet_parts

with logged(snakemake.log[0]):
    setup = Setup.for_job(snakemake.params.model, snakemake.params.place, snakemake.threads)
    network = open_network(setup, "base")
    if weights := snakemake.input.get("weights"):
        load_trained_weights(network.model, weights)
    batches = region_attention(network, read_records(snakemake.input.requests))
    write_parquet_parts(attention_dump(batches, setup.model), snakemake.output.dump)
    write_json(setup.record(), snakemake.output.record)
