from headwise.figures.draw import draw_figures
from headwise.jobs.base import Ticket
from headwise.jobs.figures import DrawFigures
from headwise.jobs.running import Snakemake, running

snakemake: Snakemake

with running(DrawFigures, snakemake) as (job, folder):
    key = Ticket.model_validate_json(snakemake.params["ticket"]).key
    draw_figures(job, folder, key, snakemake.threads)
