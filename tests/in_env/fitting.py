"""Call the fitting stage as the workflow's script does."""

from pathlib import Path
from tempfile import NamedTemporaryFile

import pandas as pd
from pydantic import TypeAdapter

from headwise.analyses.registry import AnyProcedure
from headwise.stats.r_session import RSession


def analyse(data, settings, folder):
    frame, procedure = pd.DataFrame(data), TypeAdapter(AnyProcedure).validate_python(settings)
    with NamedTemporaryFile() as values:
        frame.to_parquet(values.name)
        rows = frame[["row"]].drop_duplicates()
        return procedure.run(Path(values.name), rows, Path(folder)).model_dump()


def term_labels(formula):
    from rpy2.robjects import r

    RSession()
    terms = r["terms"](r["as.formula"](formula))
    return list(r["attr"](terms, "term.labels")), bool(r["attr"](terms, "intercept")[0])
