"""The numbers that models carry, as columns of formulas and figures."""

from collections.abc import Sequence

from headwise.plan.design import RESERVED, Design
from headwise.study.yaml_text import Key


def check_names(design: Design) -> None:
    for label, member in design.file.models.items():
        for name in member.keys.numbers:
            if name in RESERVED or design.table.has(name):
                message = f'"{name}" is a column of the table or of the results. Rename it here.'
                design.file.error(("models", design.file.models[label].entry, "numbers"), message)


def is_number(design: Design, name: str) -> bool:
    """A table's own `step` or `parameters` keeps its name."""
    carried = name == "parameters" or any(name in m.numbers for m in design.file.models.values())
    return carried and not design.table.has(name)


def values_of(
    design: Design, name: str, models: Sequence[str], key: Key
) -> dict[str, float] | None:
    """Return None after an error."""
    numbers = {label: design.file.models[label].numbers for label in models}
    if lacking := [label for label, own in numbers.items() if name not in own]:
        design.file.error(
            key,
            f'{name} is not known of {", ".join(lacking)}. Give it there, as "numbers: {{{name}: '
            f'1000}}", or leave that model out with "where".',
        )
        return None
    return {label: own[name] for label, own in numbers.items()}
