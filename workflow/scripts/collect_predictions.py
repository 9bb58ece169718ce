from headwise.files import read_json
from headwise.job import logged
from headwise.measures.predictions import join_predictions, loss_table, score_shortcuts
from headwise.tables import read_parquet, write_parquet, write_tsv

with logged(snakemake.log[0]):
    records = [read_json(path) for path in snakemake.input.records]
    epochs = [read_parquet(path) for path in snakemake.input.predictions]
    write_parquet(join_predictions(epochs, records), snakemake.output.predictions)
    write_tsv(loss_table(records), snakemake.output.loss)
    shortcuts = score_shortcuts(read_parquet(snakemake.input.baselines))
    write_parquet(shortcuts, snakemake.output.shortcuts)
