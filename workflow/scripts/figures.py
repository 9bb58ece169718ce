from pathlib import Path

from headwise.figures.draw import draw_figures
from headwise.job import logged

with logged(snakemake.log[0]):
    folder = Path(snakemake.params.folder)
    draw_figures(snakemake.params.study, folder, Path(snakemake.output.figures))
