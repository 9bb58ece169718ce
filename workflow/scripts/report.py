from pathlib import Path

from headwise.files import write_json, write_text
from headwise.job import logged
from headwise.report.export import latex_tables, write_workbook
from headwise.report.page import render_page
from headwise.report.results import read_results
from headwise.tables import write_tsv

with logged(snakemake.log[0]):
    folder = Path(snakemake.params.folder)
    results = read_results(snakemake.params.study, folder, snakemake.input.records)
    write_tsv(results.reproduction, snakemake.output.reproduction)
    write_json(results.provenance, snakemake.output.provenance)
    write_text(latex_tables(results), snakemake.output.latex)
    write_workbook(results, snakemake.output.workbook)
    write_text(render_page(results), snakemake.output.page)
