"""One bar chart of a table's values."""

import sys

import pandas as pd

cells = pd.read_csv(sys.argv[1]).groupby(["Grammar", "Attractor"])["value"]
figure = cells.mean().unstack().plot.bar(yerr=2 * cells.sem().unstack()).figure
for suffix in ("png", "pdf"):
    figure.savefig(f"{sys.argv[1]}.{suffix}", dpi=200)
