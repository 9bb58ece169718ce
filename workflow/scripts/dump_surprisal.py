from headwise.files import read_parquet, write_json, write_parquet
from headwise.job import logged
from headwise.models.loading import Setup, load_model
from headwise.models.surprisal import token_surprisal

with logged(snakemake.log[0]):
    setup = Setup.for_job(snakemake.params.model, snakemake.params.place, snakemake.threads)
    scores = token_surprisal(
        load_model(setup, "language_model"),
        setup,
        read_parquet(snakemake.input.requests),
        snakemake.params.mask_id,
        read_parquet(snakemake.input.word_starts)["id"].tolist(),
    )
    write_parquet(scores, snakemake.output.dump)
    write_json(setup.record(), snakemake.output.record)
