from headwise.job import logged
from headwise.measures.heads import read_heads, value_at_head
from headwise.measures.sources import read_sources
from headwise.measures.values import cell_means, measure_values
from headwise.tables import write_parquet, write_tsv

with logged(snakemake.log[0]):
    measure = snakemake.params.measure
    if heads := snakemake.input.get("heads"):
        values = value_at_head(read_heads(heads), measure["head"])
    else:
        values = measure_values(
            read_sources(measure, dict(snakemake.input), snakemake.params.folder)
        )
    write_parquet(values, snakemake.output.table)
    write_tsv(cell_means(values, measure["levels"]), snakemake.output.means)
