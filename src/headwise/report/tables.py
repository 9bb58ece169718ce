"""The report's tables, as text cells that the page and the LaTeX file share."""

from dataclasses import dataclass, field

import pandas as pd

from headwise.files import Json
from headwise.measures.describe import BINARY_KINDS, axis_label, phrase
from headwise.report.numbers import BLANK, degrees, number, p_value, places_for
from headwise.report.results import Results
from headwise.selection import sort_by_levels
from headwise.stats.tables import ALPHA
from headwise.tables import read_parquet, read_tsv

MOST_ROWS = 200


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]
    numeric: range
    """The columns that are aligned to the right."""
    caption: str = ""
    strong: set[int] = field(default_factory=set)


def _numbers(test: Json) -> list[str]:
    places = places_for(test["se"])
    shown = [number(test[key], places) for key in ("estimate", "se")]
    return [*shown, degrees(test["df"]), number(test["statistic"]), p_value(test["p"])]


def _significant(tests: list[Json], key: str) -> set[int]:
    return {i for i, test in enumerate(tests) if test[key] is not None and test[key] < ALPHA}


def _number_header(fit: Json) -> list[str]:
    logistic = "logistic" in fit["method"]
    return ["Log-odds" if logistic else "Estimate", "SE", "df", "z" if logistic else "t", "p"]


def coefficient_table(fit: Json) -> Table:
    tests = fit["coefficients"]
    rows = [[test["term"], *_numbers(test), test["note"] or test["meaning"]] for test in tests]
    caption = f"{fit['formula']}; {fit['method']}; {fit['n']:,} observations."
    header = ["Term", *_number_header(fit), "Reading"]
    return Table(header, rows, range(1, 6), caption, _significant(tests, "p"))


def contrast_table(fit: Json) -> Table:
    tests = fit["contrasts"]
    rows = [
        [
            f"{test['compare']}: {test['contrast']}",
            test["within"],
            *_numbers(test),
            p_value(test["p_adjusted"]),
            str(test["family_size"]),
            test["note"].partition(":")[0],
        ]
        for test in tests
    ]
    header = ["Contrast", "Within", *_number_header(fit), "Holm p", "Family", ""]
    caption = "Holm's correction covers all of a family's tests; Family gives their number."
    return Table(header, rows, range(2, 9), caption, _significant(tests, "p_adjusted"))


def cell_table(fit: Json) -> Table:
    factors = [key for key in fit["cells"][0] if key not in ("n", "mean", "se")]
    rows = [
        [*(cell[name] for name in factors), str(cell["n"])]
        + [number(cell[key], places_for(cell["se"])) for key in ("mean", "se")]
        for cell in fit["cells"][:MOST_ROWS]
    ]
    return Table([*factors, "n", "Mean", "SE"], rows, range(len(factors), len(factors) + 3))


def means_table(results: Results, name: str) -> Table:
    """Return a measure's mean (SE) by cell, with a column for each model and epoch of interest."""
    measure = results.plan["measures"][name]
    binary, training = measure["kind"] in BINARY_KINDS, results.plan["training"]
    means = read_tsv(results.folder / "means" / f"{name}.tsv", ("n", "mean", "se"))
    factors = [column for column in results.plan["stimuli"]["factors"] if column in means]
    if measure["kind"] == "accuracy":
        means = means[means["epoch"].isin(_epochs_of_interest(results.plan, measure))]
    columns = {}
    for run, part in means.groupby(
        [c for c in ("model", "epoch", "seed") if c in means], sort=False
    ):
        label = run[0] + (f", epoch {run[1]}" if training else "")
        label += " (chance)" if measure["kind"] == "accuracy" and run[1] == "0" else ""
        label += f", seed {run[2]}" if training and len(training["seeds"]) > 1 else ""
        columns[label] = _cells(part, factors, binary, measure["kind"] == "prediction")
    if measure["kind"] == "accuracy":
        columns |= _shortcut_columns(results, measure, factors)
    cells = list(dict.fromkeys(cell for column in columns.values() for cell in column))
    rows = [[*cell, *(column.get(cell, BLANK) for column in columns.values())] for cell in cells]
    caption = f"{name}: {phrase(measure['described'])}. {axis_label(measure['described'])}"
    caption += "." if measure["kind"] == "prediction" else ", as mean (SE)."
    numeric = range(len(factors), len(factors) + len(columns))
    return Table([*factors, *columns], rows[:MOST_ROWS], numeric, caption)


def _epochs_of_interest(plan: Json, measure: Json) -> set[str]:
    named = [a["settings"]["where"].get("epoch", []) for a in plan["analyses"].values()]
    epochs = measure["levels"]["epoch"]
    return {epochs[0], epochs[-1], *(epoch for chosen in named for epoch in chosen)}


def _cells(
    means: pd.DataFrame, factors: list[str], binary: bool, as_counts: bool = False
) -> dict[tuple[str, ...], str]:
    def shown(mean: float, se: float, n: float) -> str:
        if as_counts:
            return f"{number(100 * mean, 1)} ({number(mean * n, 0)} of {n:.0f})"
        scale, places = (100, 1) if binary else (1, places_for(se))
        return f"{number(scale * mean, places)} ({number(scale * se, places)})"

    cells = {
        tuple(row[name] for name in factors): shown(row["mean"], row["se"], row["n"])
        for row in means.to_dict("records")
    }
    if binary and factors and (total := means["n"].sum()) > 1:
        mean = (means["mean"] * means["n"]).sum() / total
        se = (mean * (1 - mean) / (total - 1)) ** 0.5
        cells[("all",) * len(factors)] = shown(mean, se, total)
    return cells


def _shortcut_columns(
    results: Results, measure: Json, factors: list[str]
) -> dict[str, dict[tuple[str, ...], str]]:
    rows = read_parquet(results.folder / measure["rows"])
    scored = read_parquet(results.folder / "shortcuts.parquet").set_index("row")
    columns = {}
    for name, own in scored.groupby("shortcut", sort=False):
        values = rows.assign(value=rows["row"].map(own["value"]))
        means = values.groupby(factors or (lambda _: 0))["value"].agg(
            n="count", mean="mean", se="sem"
        )
        ordered = sort_by_levels(means.reset_index(), factors, measure["levels"])
        columns[f"Shortcut: {name}"] = _cells(ordered, factors, binary=True)
    return columns


def stimulus_table(results: Results) -> Table:
    stimuli = read_parquet(results.folder / results.plan["stimuli"]["table"])
    rows = stimuli.head(MOST_ROWS).astype(str).to_numpy().tolist()
    caption = f"The first {MOST_ROWS} of {len(stimuli):,} rows." if len(stimuli) > MOST_ROWS else ""
    return Table(list(stimuli.columns), rows, range(1), caption)
