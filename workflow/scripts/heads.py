from headwise.job import logged
from headwise.measures.heads import head_tables
from headwise.measures.sources import read_sources
from headwise.tables import write_parquet_parts

with logged(snakemake.log[0]):
    sources = read_sources(snakemake.params.measure, dict(snakemake.input), snakemake.params.folder)
    write_parquet_parts(head_tables(sources), snakemake.output.heads)
