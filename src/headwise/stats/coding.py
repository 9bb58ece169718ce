"""How a factor's levels become numbers, and what each resulting coefficient means."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from headwise.formula import Formula
from headwise.selection import Where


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


def term_meanings(formula: Formula, levels: Where, coding: str) -> dict[str, str]:
    """Describe each term that R will name after its contrasts, keyed as R orders its parts."""
    order = list(dict.fromkeys(variable for term in formula.fixed for variable in term))
    meanings = {}
    for term in formula.fixed:
        parts = [
            [(v.column + c.suffix, c.meaning) for c in contrasts(levels[v.column], coding)]
            if v.column in levels
            else [(v.render(str), f"per unit of {v.render(str)}")]
            for v in sorted(term, key=order.index)
        ]
        partners = [v for other in formula.fixed if set(term) < set(other) for v in other]
        # A term is an average over centred partners, but holds only at zero of the others.
        fixed_at = [
            f"{v.column} = {levels[v.column][0]}" if v.column in levels else f"{v.render(str)} = 0"
            for v in dict.fromkeys(partners)
            if v not in term and (coding == "treatment" or v.column not in levels)
        ]
        for chosen in product(*parts):
            words = [m if len(chosen) == 1 or m[0] == "½" else f"({m})" for _, m in chosen]
            condition = f", at {', '.join(fixed_at)}" if fixed_at else ""
            meanings[":".join(name for name, _ in chosen)] = " × ".join(words) + condition
    return meanings
