from pathlib import Path

from headwise.files import write_json
from headwise.job import logged
from headwise.stats.analysis import run_analysis
from headwise.tables import read_parquet

with logged(snakemake.log[0]):
    record = run_analysis(
        read_parquet(snakemake.input.table),
        read_parquet(snakemake.input.columns),
        snakemake.params.analysis,
        Path(snakemake.output.record).parent,
    )
    write_json(record, snakemake.output.record)
