"""The findings of a section, filled from the run."""

from headwise.plan.plan import alternative_sets
from headwise.problems import counted
from headwise.report.finding import Finding
from headwise.report.numbers import p_statement
from headwise.report.results import Results
from headwise.selection import describe_where, select
from headwise.stats.alternatives import TermAcross, compare_alternatives
from headwise.stats.reproduction import AGREEING, DISAGREEING, NOT_ESTIMABLE
from headwise.study.labels import Labels
from headwise.tables import read_parquet

ONE_SEED = "This is the result of one seed. Another training run can give other effects."
_DOUBTS = {
    "not_converged": "The fit did not converge; do not rely on it.",
    "dropped_terms": "Some terms are not estimable, and the others assume that they are zero.",
    "uniform_cells": "Some cells are all right or all wrong, where a t test is only a rough guide.",
    "singular": "The fit is singular.",
    "rows_merged": "Rows in which the model sees the same counted once.",
}
_FLAGS = {
    "first_token": "In {}, some attention is to the first token, where a causal model parks it.",
    "tokens_differ": "In {}, token counts differ by condition, which can pass for an effect.",
    "marks_stripped": "{} does not see some accents or vowel signs.",
    "lost_characters": "{} does not see some characters.",
    "words_unknown": "Some words are not marked, so {} had their tokens masked one by one.",
}


def findings(results: Results, section: str | None) -> dict[str, Finding]:
    analyses = results.plan.analyses
    own = [name for name, analysis in analyses.items() if analysis.section == section]
    # An alternative is told through its comparison, which shows each of its terms.
    sets = {names[1]: names for names in alternative_sets(analyses).values()}
    return {
        name: _survival(sets[name], results) if name in sets else _finding(results, name)
        for name in own
        if name in sets or not analyses[name].alternative_to
    }


def accuracy_sentences(results: Results) -> list[str]:
    """Set each classifier's last epoch beside the best shortcut."""
    if (tests := results.accuracy_tests).empty:
        return []
    tests = tests[tests["measure"] == tests["measure"].iloc[0]]
    last = tests[tests["epoch"].astype(int) == (epoch := tests["epoch"].astype(int).max())]
    means = last.groupby("model", sort=False)["accuracy"].mean()
    baselines = last.groupby("against")["baseline"].mean()
    scores = ", ".join(f"{model} {own:.1%}" for model, own in means.items())
    best = f"{baselines.idxmax()}, at {baselines.max():.1%}"
    return [f"Accuracy after epoch {epoch}: {scores}. The best baseline is {best}."]


def _finding(results: Results, name: str) -> Finding:
    analysis, (procedure, result) = results.plan.analyses[name], results.analyses[name]
    finding, quantity = Finding(analysis.title or name), procedure.parsed.response.column
    finding.labels = Labels(results.plan.labels)
    if analysis.measure:
        planned = results.plan.measures[analysis.measure]
        measure, where = planned.measure, {"model": planned.levels["model"]} | analysis.where
        phrase = measure.phrase_without_head() if procedure.per_head else measure.phrase()
        finding.subject, quantity = f"{phrase}; {describe_where(where)}", measure.quantity
        finding.unit = measure.difference_unit()
    finding.doubts = _doubts(results, name)
    if result.status == "ok":
        procedure.tell(result, finding, quantity)
        finding.tables = procedure.tables(result)
    return finding


def _doubts(results: Results, name: str) -> list[str]:
    procedure, result = results.analyses[name]
    leads = {"failed": "This analysis failed.", "not_estimable": "Not estimable."}
    if result.status in leads:
        return [f"{leads[result.status]} {result.reason}", *procedure.cautions]
    return [
        *(text for flag, text in _DOUBTS.items() if flag in result.flags),
        *procedure.cautions,
        *result.doubts,
        *_of_flags(results, name),
        *[ONE_SEED] * _of_one_seed(results, name),
    ]


def _of_flags(results: Results, name: str) -> list[str]:
    """Return the doubts that the check had about this analysis's own rows."""
    analysis = results.plan.analyses[name]
    if not analysis.measure:
        return []
    values = read_parquet(results.folder / "measures" / f"{analysis.measure}.parquet")
    rows = read_parquet(results.folder / analysis.columns)["row"]
    where = {key: own for key, own in analysis.procedure.where.items() if key != "intervention"}
    values = select(values[values["row"].isin(rows)], where)
    models = {flag: values["model"][values["flags"].str.contains(flag)].unique() for flag in _FLAGS}
    return [_FLAGS[flag].format(", ".join(own)) for flag, own in models.items() if len(own)]


def _of_one_seed(results: Results, name: str) -> bool:
    analysis = results.plan.analyses[name]
    each = (
        results.plan.measures[own].levels | analysis.procedure.where for own in analysis.measures
    )
    return any(len(levels.get("seed", [])) == 1 and levels["epoch"] != ["0"] for levels in each)


def _survival(names: list[str], results: Results) -> Finding:
    main, stable = names[0], []
    finding = Finding(f"Does {main} survive?", f"set beside {', '.join(names[1:])}")
    for term in compare_alternatives({name: results.fits[name] for name in names}):
        if term.changed:
            others = " and ".join(_told(term, name) for name in term.changed)
            finding.effects.append(f"{term.term} changes: it is {_told(term, main)}, but {others}.")
        elif len(set(term.conclusions.values())) == 1:
            stable.append(f"{term.term} ({term.conclusions[main]})")
        else:
            states = ", ".join(f"{found} in {name}" for name, found in term.conclusions.items())
            finding.other.append(f"{term.term} is {states}.")
    if stable:
        finding.other.insert(0, f"The conclusion is the same throughout for {', '.join(stable)}.")
    concerned: dict[str, list[str]] = {}
    for name in names:
        for doubt in _doubts(results, name):
            concerned.setdefault(doubt, []).append(name)
    finding.doubts = [f"{', '.join(own)}: {doubt}" for doubt, own in concerned.items()]
    return finding


def _told(term: TermAcross, name: str) -> str:
    test = term.tests[name]
    numbers = p_statement(test.p if test else None)
    if test and test.concludes_otherwise_by_item:
        numbers += f"; by {test.by_item_unit}, {p_statement(test.by_item_p)}"
    return f"{term.conclusions[name]} in {name} ({numbers})"


def reproduction_sentence(results: Results) -> str:
    if not (published := results.plan.published):
        return ""
    verdicts = results.reproduction["verdict"]
    agree, differ = int(verdicts.isin(AGREEING).sum()), int(verdicts.isin(DISAGREEING).sum())
    how = "match" if published.compare == "values" else "agree in sign or pattern"
    if agree == 1:
        how = how.replace("match", "matches").replace("agree", "agrees")
    text = f"Beside {published.source}: {agree} of {counted(agree + differ, 'comparison')} {how}"
    untested = int((verdicts == NOT_ESTIMABLE).sum())
    return text + (f"; {untested} more could not be estimated." if untested else ".")
