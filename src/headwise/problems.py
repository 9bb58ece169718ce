"""Errors and warnings, each with the file and the place that it concerns."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

BAD_INPUT = 2  # the exit status
ROWS_NAMED = 12
ALIKE_SHOWN = 8


@dataclass(frozen=True)
class Problem:
    file: str
    place: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}{', ' if self.place else ''}{self.place}: {self.message}"


class InputError(Exception):
    """The study or its table cannot be run as it stands."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(problems)
        lines = "".join(f"\n  {problem}" for problem in self.problems)
        super().__init__(f"{counted(len(self.problems), 'problem')} to fix:{lines}")


class RunError(Exception):
    """A failure whose message says all that the user needs, so it gets no traceback."""


class Findings:
    """Collects all that is wrong or doubtful, so that the user hears of it at once."""

    def __init__(self) -> None:
        self._errors: dict[tuple[str, str, str], set[int]] = {}
        self._warnings: dict[tuple[str, str, str], set[int]] = {}

    def error(self, file: str, place: str, message: str, rows: Iterable[int] = ()) -> None:
        """Record an error. `rows` are spreadsheet rows; those with the same message are merged."""
        self._errors.setdefault((file, place, message), set()).update(rows)

    def warn(self, file: str, place: str, message: str, rows: Iterable[int] = ()) -> None:
        self._warnings.setdefault((file, place, message), set()).update(rows)

    def absorb(self, error: InputError) -> None:
        for problem in error.problems:
            self.error(problem.file, problem.place, problem.message)

    @property
    def errors(self) -> list[Problem]:
        return _merged(self._errors)

    @property
    def warnings(self) -> list[Problem]:
        return _merged(self._warnings)

    def raise_errors(self) -> None:
        if self._errors:
            raise InputError(self.errors)


def _merged(entries: dict[tuple[str, str, str], set[int]]) -> list[Problem]:
    """Of messages that differ only in the cells that they quote, the first few will do."""
    alike: dict[tuple[str, str, str], list[tuple[str, set[int]]]] = {}
    for (file, place, text), rows in entries.items():
        kind = re.sub(r"[\d,]+", "", text.partition('"')[0] or "".join(text.split('"')[2:3]))
        alike.setdefault((file, place, kind if rows else text), []).append((text, rows))
    problems = []
    for (file, place, _), own in alike.items():
        if rest := set[int]().union(*(rows for _, rows in own[ALIKE_SHOWN:])):
            own = [*own[:ALIKE_SHOWN], ("the same holds of these, with other words.", rest)]
        for text, rows in own:
            named = ", ".join(filter(None, [_name_rows(sorted(rows)), place]))
            problems.append(Problem(file, named, text))
    return problems


def _name_rows(rows: Sequence[int]) -> str:
    if not rows:
        return ""
    rest = f", … ({len(rows):,} in all)" if len(rows) > ROWS_NAMED else ""
    return f"row{'s' if len(rows) > 1 else ''} {', '.join(map(str, rows[:ROWS_NAMED]))}{rest}"


def refusal(file: str, place: str, message: str) -> InputError:
    return InputError([Problem(file, place, message)])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the nearest choice, and one that lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if not by_folded:
        return "There are none to choose from."
    near = difflib.get_close_matches(wrong.casefold(), by_folded, n=1)
    hint = f'Did you mean "{by_folded[near[0]]}"? ' if near else ""
    shown = list(by_folded.values())
    return f"{hint}Choose from: {', '.join(shown[:20])}{', …' if len(shown) > 20 else ''}."
