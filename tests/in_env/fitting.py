"""Call the fitting stage as the workflow's script does."""

from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import pandas as pd
from pydantic import TypeAdapter

from headwise.analyses.registry import AnyProcedure
from headwise.stats.design import with_inputs
from headwise.stats.fit import Fitting
from headwise.stats.r_session import RSession


def analyse(data, settings, folder):
    frame, procedure = pd.DataFrame(data), TypeAdapter(AnyProcedure).validate_python(settings)
    with NamedTemporaryFile() as values:
        frame.to_parquet(values.name)
        rows = frame[["row"]].drop_duplicates()
        return procedure.run(Path(values.name), rows, Path(folder)).model_dump()


def p_values(tables, settings):
    """Return the p of each term, as a whole and by coefficient, in each table's analysis."""
    procedure, r, found = TypeAdapter(AnyProcedure).validate_python(settings), RSession(), []
    with TemporaryDirectory() as folder:
        for table in tables:
            data = with_inputs(pd.DataFrame(table), of_classifier=False)
            fitting = Fitting(r, data, procedure.parsed, procedure.levels, False, Path(folder))
            with fitting.heeding_r():
                procedure.fit(fitting)
            assert fitting.fit.status == "ok", fitting.fit.reason
            found.append({t.term: t.p for t in fitting.fit.omnibus + fitting.fit.coefficients[1:]})
    return found


def term_labels(formula):
    from rpy2.robjects import r

    RSession()
    terms = r["terms"](r["as.formula"](formula))
    return list(r["attr"](terms, "term.labels")), bool(r["attr"](terms, "intercept")[0])
