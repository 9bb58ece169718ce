from headwise.figures.draw import draw_figures
from headwise.jobs.figures import DrawFigures
from headwise.jobs.running import Snakemake, running

snakemake: Snakemake

with running(DrawFigures, snakemake) as (job, folder):
    draw_figures(job, folder)
