from headwise.files import write_json
from headwise.job import logged
from headwise.measures.dumps import surprisal_dump
from headwise.models.fastest import open_network
from headwise.models.loading import Setup
from headwise.models.surprisal import token_surprisal
from headwise.tables import read_records, write_parquet_parts

with logged(snakemake.log[0]):
    setup = Setup.for_job(snakemake.params.model, snakemake.params.place, snakemake.threads)
    requests = read_records(snakemake.input.requests)
    word_starts = [token["id"] for token in read_records(snakemake.input.word_starts)]
    network = open_network(setup, "language_model")
    bits = token_surprisal(network, requests, snakemake.params.mask_id, word_starts)
    write_parquet_parts([surprisal_dump(requests, bits)], snakemake.output.dump)
    write_json(setup.record(), snakemake.output.record)
