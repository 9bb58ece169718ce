"""How a factor's levels become numbers, and what each resulting coefficient means."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from headwise.formula import Formula, Term, Variable
from headwise.selection import Where

CODINGS = {
    "half": "centred, ±0.5 for two levels, with the first level positive",
    "sum": "sum-coded (±1), with the first level positive",
    "treatment": "treatment-coded, with the first level as the reference",
}


class Contrast(NamedTuple):
    suffix: str
    """What follows the factor's name in a term: nothing for a centred two-level factor."""
    weights: list[float]
    meaning: str


def contrasts(levels: Sequence[str], coding: str) -> list[Contrast]:
    if coding == "treatment":
        return [
            Contrast(f"[{own}]", [float(level == own) for level in levels], f"{own} − {levels[0]}")
            for own in levels[1:]
        ]
    *others, last = levels
    columns = []
    for own in others:
        if coding == "half":
            weights = [(level == own) - 1 / len(levels) for level in levels]
            meaning = f"{own} − {last}"
        else:
            weights = [float((level == own) - (level == last)) for level in levels]
            meaning = f"½({own} − {last})" if len(levels) == 2 else f"{own} − mean of all levels"
        columns.append(Contrast(f"[{own}]" if len(levels) > 2 else "", weights, meaning))
    return columns


class Named(NamedTuple):
    """One coefficient."""

    meaning: str
    term: Term
    contrasted: list[str]
    """The columns in which it is a difference or a slope. A cell's mean has none."""


def term_meanings(formula: Formula, levels: Where, coding: str) -> dict[str, str]:
    return {name: own.meaning for name, own in name_terms(formula, levels, coding).items()}


def name_terms(formula: Formula, levels: Where, coding: str) -> dict[str, Named]:
    """Describe each coefficient, under the name that R gives it."""
    order = list(dict.fromkeys(variable for term in formula.fixed for variable in term))
    named = {}
    for term in formula.fixed:
        nesting = [v for v in term if v.column in levels and _is_nesting(v, term, formula, levels)]
        # Each part: its name in R, what it contrasts, and what it holds fixed.
        parts: list[list[tuple[str, str, str]]] = []
        for v in sorted(term, key=order.index):
            if v in nesting:
                parts.append(
                    [(v.column + own, "", f"{v.column} = {own}") for own in levels[v.column]]
                )
            elif v.column in levels:
                own = contrasts(levels[v.column], coding)
                parts.append([(v.column + c.suffix, c.meaning, "") for c in own])
            elif v.degree > 1:
                degrees = range(1, v.degree + 1)
                parts.append(
                    [(f"{v.render(str)}{n}", f"{v.column}, degree {n}", "") for n in degrees]
                )
            else:
                parts.append([(v.render(str), f"per unit of {v.render(str)}", "")])
        partners = [v for other in formula.fixed if set(term) < set(other) for v in other]
        # A term is an average over centred partners, but holds only at zero of the others.
        at_zero = [
            f"{v.column} = {levels[v.column][0]}" if v.column in levels else f"{v.render(str)} = 0"
            for v in dict.fromkeys(partners)
            if v not in term and (coding == "treatment" or v.column not in levels)
        ]
        contrasted = [v.column for v in term if v not in nesting]
        for chosen in product(*parts):
            names, compared, held = (list(filter(None, own)) for own in zip(*chosen, strict=True))
            words = [m if len(compared) == 1 or m[0] == "½" else f"({m})" for m in compared]
            condition = f", at {', '.join(held + at_zero)}" if held or at_zero else ""
            meaning = " × ".join(words) + condition if words else ""
            named[":".join(names)] = Named(meaning, term, contrasted)
    return named


def _is_nesting(variable: Variable, term: Term, formula: Formula, levels: Where) -> bool:
    """In A/B, R gives B's effect at each level of A, because B has no term of its own. Without an
    intercept, it gives the first factor a mean for each level."""
    rest = set(term) - {variable}
    earlier = sorted(formula.fixed, key=len)
    if not rest:
        first = next(own for own in earlier if any(v.column in levels for v in own))
        return not formula.intercept and first == term
    return not any(rest <= set(other) for other in earlier[: earlier.index(term)])
