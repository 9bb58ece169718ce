"""Write a short study for a table, saying what was guessed."""

import math

import pandas as pd

from headwise.formula import parse_formula, quote_name
from headwise.starter.cells import is_named
from headwise.starter.guess import Guess
from headwise.starter.text import mapping, scalar, sequence, short_name
from headwise.stats.design import INPUT
from headwise.stats.slopes import Slopes
from headwise.stimuli.regions import RegionError, find_region
from headwise.stimuli.table import Table
from headwise.tokens.model_card import ModelCard

MOST_FACTORS_CROSSED = 3
_CHOICES = (
    "no column names a condition, so the conditions may be choices of columns, and these were "
    'all joined. Fill in "versions", which stands there as a comment.'
)


def columns_text(guess: Guess) -> list[str]:
    layout, lines = guess.layout, ["columns:   # guessed from the table"]
    for key, own in layout.keys.items():
        note = "   # no item column was found, so each row is its own item" * (own == "row")
        lines.append(f"  {key}: {scalar(own) if isinstance(own, str) else sequence(own)}{note}")
    if layout.versions:
        lines += ["versions:   # several sentences a row", f"  {guess.version}:"]
        lines += [f"    {scalar(name)}: {mapping(own)}" for name, own in layout.versions.items()]
    elif layout.joined and list(guess.cells) == ["item"]:
        layout.doubts.append(_CHOICES)
        lines += [
            "# versions:   # each level fills a new column, to be listed under sentence above",
            "#   FACTOR:",
            "#     LEVEL_1: {NEW_COLUMN: COLUMN_A}",
            "#     LEVEL_2: {NEW_COLUMN: COLUMN_B}   # or leave it empty: {}",
        ]
    if layout.counted:
        lines.append("regions:   # by position; make sure of counted_from")
        lines += [f"  {name}: {mapping(own)}" for name, own in layout.counted.items()]
    if guess.fillers:
        ((column, cells),) = guess.fillers.items()
        lines.append(f"fillers: {{{scalar(column)}: {sequence(cells)}}}")
    lines += _factors_text(guess)
    if guess.numbers:
        lines.append(
            f"# Numbers, which a formula may use as covariates: {', '.join(guess.numbers)}"
        )
    if guess.unused:
        lines.append(f"# Not used: {', '.join(guess.unused)}")
    return lines


def _factors_text(guess: Guess) -> list[str]:
    lines = []
    if guess.conditions:
        lines.append("conditions:   # guessed from their names; give the factors better ones")
    for column, conditions in guess.conditions.items():
        lines.append(f"  {scalar(column)}:")
        lines += [f"    {scalar(name)}: {mapping(own)}" for name, own in conditions.items()]
    if guess.factors:
        lines.append("factors:   # guessed; an effect is the first level minus the last")
        lines += [f"  {scalar(name)}: {sequence(own)}" for name, own in guess.factors.items()]
    for name, levels in guess.factors.items():
        if is_named(name, "condition") and len(levels) in (4, 6, 8) and not guess.conditions:
            lines += ["# conditions:   # if it stands for several factors", f"#   {scalar(name)}:"]
            return lines + [f"#     {scalar(own)}: {{A: LEVEL, B: LEVEL}}" for own in levels]
    return lines


def measures_text(guess: Guess, table: Table, card: ModelCard) -> list[str]:
    layout, measures = guess.layout, {}
    tested: dict[str, list[str]] = {}
    if card.has_lm_head:
        for number, name in enumerate(layout.quoted, 1):
            entry = f"{{kind: surprisal, region: {scalar(name)}}}"
            measures[f"surprisal_{short_name(name, str(number))}"] = entry
        tested = {name: [f"measure: {name}"] for name in measures}
        if regions := [*layout.joined, *layout.counted]:
            measures["surprisal"] = f"{{kind: surprisal, region: {sequence(regions)}}}"
            for number, name in enumerate(layout.counted or _comparable(guess), 1):
                where = f"where: {mapping({'region': name})}"
                tested[f"at_{short_name(name, str(number))}"] = ["measure: surprisal", where]
        elif "word" in layout.keys:
            measures["surprisal"] = "{kind: surprisal}   # of each word"
        elif not measures:
            measures["surprisal"] = "{kind: surprisal}   # of the whole sentence"
            tested["surprisal"] = ["measure: surprisal"]
    if pair := _backward_pair(guess, table, card):
        entry = f"{{kind: attention, from: {scalar(pair[0])}, to: {scalar(pair[1])}, head: mean}}"
        measures["attention"] = f"{entry}   # or one head, as 8-10"
        tested["attention"] = ["measure: attention"]
    found = f"   # these columns quote words of their sentence: {', '.join(layout.quoted)}"
    lines = [f"measures:{found * bool(layout.quoted)}"]
    lines += [f"  {name}: {entry}" for name, entry in measures.items()]
    if tested and (formula := _formula(guess.cells)):
        lines.append("analyses:   # lme4 formulas; two-level factors are coded ±0.5")
        lines.append("  # simplify drops what the data do not support, and errors tests by item.")
        for name, keys in tested.items():
            keys += [f"formula: {scalar(formula)}", "simplify: true", "errors: by_item"]
            lines += [f"  {name}:", *(f"    {key}" for key in keys)]
    return lines


def _comparable(guess: Guess) -> list[str]:
    """Return the regions with the same words in all conditions, after the first that differs."""
    parts, items = guess.layout.joined, guess.cells["item"]
    same = {name: cells.groupby(items).nunique().max() == 1 for name, cells in parts.items()}
    filled = [name for name, cells in parts.items() if (cells != "").all()]
    after = list(parts)[[*same.values(), False].index(False) :]
    return [name for name in after if same[name] and name in filled] or filled[-1:]


def _backward_pair(guess: Guess, table: Table, card: ModelCard) -> tuple[str, str] | None:
    """Return the last region and the first, unless a causal model would have to look ahead."""
    regions = [name for name in guess.layout.quoted if table.has(name)]
    if len(regions) < 2 or not card.heads:
        return None
    sentences, later, earlier = guess.layout.sentences[0], regions[-1], regions[0]
    cells = (table.column(name).loc[sentences.index] for name in (later, earlier))
    rows = zip(sentences, *cells, strict=True)
    try:
        ahead = any(find_region(s, source)[1] < find_region(s, to)[1] for s, source, to in rows)
    except RegionError:
        ahead = False  # the check will name the row
    return None if card.causal and ahead else (later, earlier)


def _formula(cells: pd.DataFrame) -> str:
    """Cross the factors that fill all their cells, preferring those with few levels."""
    sizes = cells.drop(columns="item").nunique().to_dict()
    crossed: list[str] = []
    for name in map(str, sorted(sizes, key=sizes.__getitem__)):
        trial = [*crossed, name]
        count = math.prod(sizes[factor] for factor in trial)
        full = cells.groupby(trial).ngroups == count <= len(cells) / 2
        if full and len(trial) <= MOST_FACTORS_CROSSED and "`" not in name:
            crossed = trial
    fixed = " * ".join(quote_name(name) for name in cells if name in crossed)
    return default_formula(cells, fixed) if crossed else ""


def default_formula(cells: pd.DataFrame, fixed: str) -> str:
    """Add the fullest by-item structure that the rows can identify."""
    formula = parse_formula(f"value ~ {fixed}")
    levels = {name: list(cells[name].unique()) for name in formula.columns}
    return Slopes(cells.assign(**{INPUT: range(len(cells))}), formula, levels).fullest.render()
