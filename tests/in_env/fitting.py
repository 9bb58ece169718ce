"""Call the fitting stage as the workflow's script does."""

from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import pandas as pd
from pydantic import TypeAdapter

from headwise.analyses.registry import AnyProcedure
from headwise.stats.against_people import AGAINST_PEOPLE
from headwise.stats.design import with_inputs
from headwise.stats.fit import Fitting
from headwise.stats.r_session import RSession


def analyse(data, settings, folder):
    frame, procedure = pd.DataFrame(data), TypeAdapter(AnyProcedure).validate_python(settings)
    with NamedTemporaryFile() as values:
        frame.to_parquet(values.name)
        rows = frame[["row"]].drop_duplicates()
        return procedure.run([Path(values.name)], rows, Path(folder)).model_dump()


def analyse_where_slopes_stop(message, *arguments):
    """R stops with this message in any fit that has a random slope."""
    session = RSession()
    session.run(f""".GlobalEnv$lmer <- function(formula, ...) {{
      if (grepl("(1 + ", deparse1(formula), fixed = TRUE)) stop("{message}")
      eval.parent(`[[<-`(sys.call(), 1, quote(lmerTest::lmer)))
    }}""")
    try:
        return analyse(*arguments)
    finally:
        session.run("rm(lmer, envir = globalenv())")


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


def analyse_files(settings, values, rows, folder):
    procedure = TypeAdapter(AnyProcedure).validate_json(settings)
    return procedure.run(values, pd.read_parquet(rows), folder).model_dump()


def null_gains(simulations):
    """Return how often a predictor of noise is found to gain, with 20 readers of 100 words."""
    r = RSession()
    r.start(Path())
    r.run(AGAINST_PEOPLE)
    code = f"""set.seed(1); p <- replicate({simulations}, {{
      data <- expand.grid(word = 1:100, person = 1:20)
      data$value <- rnorm(100)[data$word] + rnorm(20)[data$person] + rnorm(2000)
      data$x <- rnorm(100)[data$word]
      data$.fold <- data$word %% 5
      density <- function(model) held_out(data, function(d) lm(model, d))
      gain <- density(value ~ x) - density(value ~ 1)
      gain_test(gain, data[c("word", "person")])$p
    }})"""
    assert not r.run(code).error
    return r.read("list(rate = mean(p < 0.05))")[0]["rate"][0]
