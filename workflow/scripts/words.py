from headwise.job import logged
from headwise.measures.sources import read_sources
from headwise.measures.surprisal import word_surprisal
from headwise.tables import write_parquet, write_tsv

with logged(snakemake.log[0]):
    sources = read_sources(snakemake.params.measure, dict(snakemake.input), snakemake.params.folder)
    words = word_surprisal(sources)
    write_parquet(words, snakemake.output.words)
    write_tsv(words, snakemake.output.text)
