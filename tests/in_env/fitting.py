"""Call the fitting stage as the workflow's script does."""

from pathlib import Path

import pandas as pd

from headwise.stats.analysis import run_analysis
from headwise.stats.r_session import RSession


def analyse(data, settings, folder):
    frame = pd.DataFrame(data)
    return run_analysis(frame, frame[["row"]].drop_duplicates(), settings, Path(folder))


def term_labels(formula):
    from rpy2.robjects import r

    RSession()
    terms = r["terms"](r["as.formula"](formula))
    return list(r["attr"](terms, "term.labels")), bool(r["attr"](terms, "intercept")[0])
