import shutil

from headwise.files import replacing
from headwise.job import logged

with logged(snakemake.log[0]), replacing(snakemake.output.weights) as scratch:
    shutil.copyfile(snakemake.input.weights, scratch)
