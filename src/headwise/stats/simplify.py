"""The rule by which random effects are simplified until a fit converges and is not singular."""

from collections.abc import Iterator
from dataclasses import replace

from headwise.formula import Formula, RandomEffect

RULE = (
    "While a fit failed, did not converge or was singular, its random effects were simplified in "
    "a fixed order: first the correlations were removed, then the slopes, from the highest-order "
    "interactions down. Random intercepts were always kept."
)


def simpler_formulas(formula: Formula) -> Iterator[Formula]:
    """Yield `formula`, then each simpler one."""
    yield formula
    effects = formula.random
    if any(effect.correlated and _has_correlations(effect) for effect in effects):
        effects = tuple(replace(effect, correlated=False) for effect in effects)
        yield replace(formula, random=effects)
    for order in sorted({len(term) for effect in effects for term in effect.slopes}, reverse=True):
        reduced = (replace(e, slopes=tuple(t for t in e.slopes if len(t) < order)) for e in effects)
        effects = tuple(effect for effect in reduced if effect.slopes or effect.intercept)
        if effects:
            yield replace(formula, random=effects)


def _has_correlations(effect: RandomEffect) -> bool:
    return effect.intercept + len(effect.slopes) > 1
