"""Join each human table to the stimuli, and check that the two agree."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from headwise.human.frequency import bare
from headwise.human.places import find, list_places, shifted, take
from headwise.plan.design import Design
from headwise.problems import InputError, counted
from headwise.stimuli.grid import fold
from headwise.stimuli.reading import read_grid
from headwise.stimuli.source import locate
from headwise.stimuli.table import Table, build_table, by_cell
from headwise.study.sources import Fate, HumanTable

ROWS_SAMPLED = 2000
EXAMPLES = 3
_PERSON = re.compile(r"(participant|subject|subj|worker|person|reader|rater)s?[ _.-]?(id|no|nr)?")


@dataclass
class Joined:
    table: Table
    places: pd.DataFrame
    place: pd.Series
    """Of each row that is kept."""
    person: str | None
    """The column that tells people apart."""
    keys: HumanTable | None = None
    told: list[str] = field(default_factory=list)
    """What became of the others."""

    @property
    def by_word(self) -> bool:
        return bool(self.places["number"].iloc[0])

    def at_place(self, column: str) -> pd.Series:
        return take(self.places[column], self.place.to_numpy(), self.place.index)


class People:
    """A study's human tables, each read once. None stands for one that has an error."""

    def __init__(self, design: Design) -> None:
        self.design, self.tables = design, dict[str, Joined | None]()
        for name in design.file.study.human:
            before = len(design.file.findings.errors)
            try:
                joined = _Join(design, name).joined()
            except InputError as error:
                if error.problems != design.file.findings.errors:
                    design.file.findings.absorb(error)
                joined = None
            self.tables[name] = joined if len(design.file.findings.errors) == before else None

    def of_stimuli(self) -> Joined:
        table, index = self.design.table, self.design.frame.index
        place = pd.Series(range(len(index)), index)
        return Joined(table, list_places(self.design, False), place, _person_column(table))


def _person_column(table: Table) -> str | None:
    return next((name for name in table.names if _PERSON.fullmatch(fold(name))), None)


def _spelling(cell: str) -> str:
    """Programs differ in letter case and zeros, and a word may have lost its punctuation."""
    return re.sub(r"^0+(?=\d)|(?<=\d)\.0+$", "", fold(cell.replace("%2C", ",")).replace("’", "'"))


def _word(cell: str) -> str:
    return bare(_spelling(cell))


class _Join:
    def __init__(self, design: Design, name: str) -> None:
        self.design, self.name, self.key = design, name, ("human", name)
        self.keys = keys = design.file.study.human[name]
        design.human_files.append(path := locate(keys, design.file.path, ".".join(self.key)))
        named = {
            "word_number": keys.word_number,
            "word": keys.word,
            "participant": keys.participant,
        }
        wanted = [*keys.join, *filter(None, named.values())]
        table = build_table(read_grid(path, keys, wanted), str(path), wanted, design.file.findings)
        self.table = table.only(keys.where) if keys.where else table
        for key, column in [*named.items(), *(("join", own) for own in keys.join)]:
            if column and not table.has(column):
                design.file.error((*self.key, key), table.lacks(column))
                raise InputError(design.file.findings.errors)
        self.places = list_places(design, bool(keys.word_number))
        self.told: list[str] = []

    def joined(self) -> Joined | None:
        if (place := self._locate()) is None:
            return None
        person = self.keys.participant or _person_column(self.table)
        joined = Joined(self.table, self.places, place[place >= 0], person, self.keys, self.told)
        column = self.keys.word or self._word_column(joined)
        if column and self._is_shifted(joined, column):
            return None
        self._partners(place)
        if joined.place.empty:
            self.design.file.error((*self.key, "join"), "no row has a partner among the stimuli.")
        if column:
            self._compare_words(joined, column)
        elif joined.by_word:
            self.told.append("The data name no words, so their positions could not be checked.")
        self._repeats(joined)
        return joined

    def _locate(self) -> pd.Series | None:
        """Return each row's place, or -1."""
        design, keys, theirs, ours = self.design, self.keys, {}, {}
        for column, partner in keys.join.items():
            # The frame's item may be made of several columns, or be a filler's.
            has = design.table.has(partner) and partner not in design.factors
            cells = (
                design.table.column(partner) if has else design.cells(partner, (*self.key, "join"))
            )
            if cells is None:
                return None
            alike = by_cell(cells, _spelling).nunique() == cells.nunique()
            spell = _spelling if alike else str
            ours[column] = self.places["row"].map(by_cell(cells, spell)).astype(object)
            theirs[column] = by_cell(self.table.column(column), spell).astype(object)
        if keys.word_number:
            ours[" number"], theirs[" number"] = (
                self.places["number"],
                self._numbers(keys.word_number),
            )
            if (self.places["word"] == "").any():
                message = "the stimuli have no spaces, so their words cannot be counted."
                design.file.error(self.key, f"{message} Give each word a column or a row.")
        known = pd.DataFrame(ours)
        several = self.places["stimulus"].groupby(find(known, known)).transform("nunique") > 1
        at = find(known, pd.DataFrame(theirs))
        if (several := several & pd.Series(find(known, known)).isin(set(at))).any():
            rows = self.places["row"][several]
            advice = "Add the column that tells them apart" + ', or "word_number"' * (
                bool(design.word_places) and not keys.word_number
            )
            message = f"these differ, but have the same keys for human.{self.name}.join. {advice}."
            design.table.error(", ".join(keys.join.values()), message, rows)
            return None
        return pd.Series(at, self.table.column(next(iter(keys.join))).index)

    def _numbers(self, column: str) -> pd.Series:
        least, rows = int(self.keys.counted_from), self.table.column(column).index
        numbers = self.table.numbers(column, list(rows), self.keys.decimal)
        advice = 'If the first word is 0, add "counted_from: 0".'
        self.table.error(
            column,
            f"is under {least}, so all words may be shifted. {advice}",
            rows[numbers < least],
        )
        return (numbers + 1 - least).where(numbers % 1 == 0, -1).astype(int)

    def _agreement(self, joined: Joined, column: str, shift: int, rows: pd.Index) -> pd.Series:
        """Whether each row names the word that lies `shift` after its place."""
        at = shifted(self.places, shift)[joined.place.loc[rows]]
        words = take(by_cell(self.places["word"], _word), at, rows)
        return by_cell(self.table.column(column).loc[rows], _word) == words

    def _word_column(self, joined: Joined) -> str | None:
        rows = joined.place.index[:: max(len(joined.place) // ROWS_SAMPLED, 1)]
        names = [name for name in self.table.names if self.table.names.count(name) == 1]
        words, shifts = set(map(_word, self.places["word"].unique())), (0, -1, 1, -2, 2)
        first = [self.table.raw[row - 1] for row in rows]
        for name in (name for name in names if name not in self.keys.join):
            at = self.table.header.index(name)
            if first and np.mean([_word(row[at]) in words for row in first]) > 0.6:
                shares = [self._agreement(joined, name, by, rows).mean() for by in shifts]
                # A column with each sentence's critical word agrees at one position alone.
                if max(shares) > 0.6 or re.fullmatch("(each)?[ _]?word", fold(name)):
                    return name
        return None

    def _is_shifted(self, joined: Joined, column: str) -> bool:
        """No key lets this pass, since it would put every value beside the wrong word."""
        rows = joined.place.index
        differing = rows[~self._agreement(joined, column, 0, rows)]
        for shift in (1, -1) if joined.by_word and len(differing) > len(rows) / 2 else ():
            if (
                len(found := differing[self._agreement(joined, column, shift, differing)])
                > len(rows) / 2
            ):
                self.table.error(
                    column,
                    f"the data are shifted by one word: {len(found):,} of {len(rows):,} rows name "
                    f"the word {'after' if shift > 0 else 'before'} their position"
                    f'{self._examples(joined, column, found)}. Check "counted_from", and how the '
                    "words were numbered.",
                    found,
                )
                return True
        return False

    def _examples(self, joined: Joined, column: str, rows: pd.Index) -> str:
        pairs = zip(
            self.table.column(column).loc[rows], joined.at_place("word").loc[rows], strict=True
        )
        shown = [
            f"“{theirs}” for “{ours}”" for theirs, ours in list(dict.fromkeys(pairs))[:EXAMPLES]
        ]
        return f" (as {', '.join(shown)})"

    def _partners(self, place: pd.Series) -> None:
        if len(rows := place.index[place < 0]):
            columns = [*self.keys.join, *filter(None, [self.keys.word_number])]
            keys = pd.DataFrame({name: self.table.column(name).loc[rows] for name in columns})
            shown = "; ".join(map(", ".join, keys.drop_duplicates()[:EXAMPLES].to_numpy()))
            what = f"no partner among the stimuli (as {shown})"
            self._settle("partner", self.keys.mismatches.partner, ", ".join(columns), rows, what)

    def _compare_words(self, joined: Joined, column: str) -> None:
        rows = joined.place.index
        if not len(rows := rows[~self._agreement(joined, column, 0, rows)]):
            self.told.append(f"Every row's {column} agreed with the stimuli.")
            return
        near = self._agreement(joined, column, 1, rows) | self._agreement(joined, column, -1, rows)
        what = f"other words than the stimuli{self._examples(joined, column, rows)}"
        what += f", {near.sum():,} of them shifted by one word" * bool(near.any())
        if self._settle("words", self.keys.mismatches.words, column, rows, what):
            joined.place = joined.place.drop(rows)

    def _repeats(self, joined: Joined) -> None:
        if not joined.person:
            if count := int(joined.place.duplicated().sum()):
                message = (
                    f"{counted(count, 'row')} repeat an earlier row's keys. If they are other "
                )
                self.design.file.warn(
                    self.key, f'{message}people\'s, name that column: "participant".'
                )
            return
        person = self.table.filled(joined.person, list(joined.place.index))
        again = pd.DataFrame({"person": person, "place": joined.place}).duplicated()
        if len(rows := again.index[again]):
            what = "the participant and keys of an earlier row"
            if self._settle("repeats", self.keys.mismatches.repeats, joined.person, rows, what):
                joined.place = joined.place.drop(rows)

    def _settle(self, kind: str, fate: Fate, column: str, rows: pd.Index, what: str) -> bool:
        """Return whether to drop the rows."""
        said = f"{counted(len(rows), 'row')} {'has' if len(rows) == 1 else 'have'} {what}"
        if fate == "refuse":
            ways = f'"mismatches: {{{kind}: drop}}"' + ", or keep," * (kind != "partner")
            self.table.error(
                column, f"{said}. Mend that, or add {ways} to human.{self.name}.", rows
            )
        else:
            self.told.append(f"{said}; {'dropped' if fate == 'drop' else 'kept'}, as asked.")
            self.table.warn(column, self.told[-1], rows)
        return fate == "drop"
