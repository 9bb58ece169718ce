from headwise.files import write_parquet, write_tsv
from headwise.job import logged
from headwise.measures.sources import read_sources
from headwise.measures.surprisal import word_surprisal

with logged(snakemake.log[0]):
    sources = read_sources(snakemake.params.measure, dict(snakemake.input), snakemake.params.folder)
    words = word_surprisal(sources)
    write_parquet(words, snakemake.output.words)
    write_tsv(words, snakemake.output.text)
