from headwise.files import write_json
from headwise.job import logged
from headwise.measures.heads import read_heads
from headwise.stats.scan import scan_heads
from headwise.tables import read_parquet, write_tsv

with logged(snakemake.log[0]):
    rows = read_parquet(snakemake.input.columns)["row"]
    tests, record = scan_heads(read_heads(snakemake.input.table), rows, snakemake.params.analysis)
    write_tsv(tests, snakemake.output.heads)
    write_json(record, snakemake.output.record)
