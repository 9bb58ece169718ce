"""Write a short study for a table, saying what was guessed."""

import math

import pandas as pd

from headwise.formula import parse_formula, quote_name
from headwise.starter.guess import Guess
from headwise.starter.text import scalar, sequence, short_name
from headwise.stats.design import INPUT
from headwise.stats.slopes import Slopes
from headwise.stimuli.grid import fold
from headwise.stimuli.regions import RegionError, find_region
from headwise.stimuli.table import Table
from headwise.tokens.model_card import ModelCard

MOST_FACTORS_CROSSED = 3


def columns_text(guess: Guess) -> list[str]:
    no_item = "   # no item column was found, so each row is its own item"
    lines = [
        "columns:   # guessed from the table",
        f"  sentence: {scalar(guess.sentence)}",
        f"  item: {scalar(guess.item)}" if guess.item else f"  item: row{no_item}",
    ]
    if guess.factors:
        lines.append("factors:   # guessed; an effect is the first level minus the last")
        lines += [f"  {scalar(name)}: {sequence(own)}" for name, own in guess.factors.items()]
    if guess.numbers:
        lines.append(
            f"# Numbers, which a formula may use as covariates: {', '.join(guess.numbers)}"
        )
    if guess.unused:
        lines.append(f"# Not used: {', '.join(guess.unused)}")
    return lines


def measures_text(guess: Guess, table: Table, card: ModelCard) -> list[str]:
    regions = sorted(guess.regions, key=lambda name: guess.regions[name])
    measures: dict[str, str] = {}
    if card.has_lm_head:
        for number, name in enumerate(regions, 1):
            entry = f"{{kind: surprisal, region: {scalar(name)}}}"
            measures[f"surprisal_{short_name(name, str(number))}"] = entry
        if not regions:
            measures["surprisal"] = "{kind: surprisal}   # of the whole sentence"
    if regions and (pair := _backward_pair(regions, guess, table, card.causal)):
        entry = f"{{kind: attention, from: {scalar(pair[0])}, to: {scalar(pair[1])}, head: mean}}"
        measures["attention"] = f"{entry}   # or one head, as 8-10"
    found = ", ".join(regions) or "none"
    lines = [f"measures:   # region columns, which quote words of their sentence: {found}"]
    lines += [f"  {name}: {entry}" for name, entry in measures.items()]
    if formula := _formula(guess, table):
        lines.append("analyses:   # lme4 formulas; two-level factors are coded ±0.5")
        lines.append("  # simplify drops what the data do not support, and errors tests by item.")
        for name in measures:
            lines += [f"  {name}:", f"    measure: {name}", f"    formula: {scalar(formula)}"]
            lines += ["    simplify: true", "    errors: by_item"]
    return lines


def _backward_pair(
    regions: list[str], guess: Guess, table: Table, causal: bool
) -> tuple[str, str] | None:
    """Return the last region and the first, unless a causal model would have to look ahead."""
    later, earlier = regions[-1], regions[0]
    if later == earlier:
        return None
    rows = zip(*(table.column(name) for name in (guess.sentence, later, earlier)), strict=True)
    try:
        ahead = any(find_region(s, source)[1] < find_region(s, to)[1] for s, source, to in rows)
    except RegionError:
        ahead = False  # the check will name the row
    return None if causal and ahead else (later, earlier)


def _formula(guess: Guess, table: Table) -> str:
    """Cross the factors that fill all their cells, preferring those with few levels."""
    cells = pd.DataFrame({name: table.column(name).map(fold) for name in guess.factors})
    crossed: list[str] = []
    for name in sorted(guess.factors, key=lambda name: len(guess.factors[name])):
        trial = [*crossed, name]
        count = math.prod(len(guess.factors[factor]) for factor in trial)
        full = cells.groupby(trial).ngroups == count <= len(cells) / 2
        if full and len(trial) <= MOST_FACTORS_CROSSED and "`" not in name:
            crossed = trial
    if not crossed:
        return ""
    cells["item"] = table.column(guess.item) if guess.item else cells.index
    fixed = " * ".join(quote_name(name) for name in guess.factors if name in crossed)
    return default_formula(cells, fixed)


def default_formula(cells: pd.DataFrame, fixed: str) -> str:
    """Add the fullest by-item structure that the rows can identify."""
    formula = parse_formula(f"value ~ {fixed}")
    levels = {name: list(cells[name].unique()) for name in formula.columns}
    return Slopes(cells.assign(**{INPUT: range(len(cells))}), formula, levels).fullest.render()
