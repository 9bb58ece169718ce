from headwise.files import read_parquet, write_json, write_parquet_parts
from headwise.job import logged
from headwise.models.attention import region_attention
from headwise.models.checkpoints import load_trained_weights
from headwise.models.loading import Setup, load_model

with logged(snakemake.log[0]):
    setup = Setup.for_job(snakemake.params.model, snakemake.params.place, snakemake.threads)
    network = load_model(setup, "base")
    if weights := snakemake.input.get("weights"):
        load_trained_weights(network, weights)
    parts = region_attention(network, setup, read_parquet(snakemake.input.requests))
    write_parquet_parts(parts, snakemake.output.dump)
    write_json(setup.record(), snakemake.output.record)
