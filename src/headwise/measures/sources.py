"""What a measure is made from: its rows, its links to the dumps, and any predictions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import pandas as pd

from headwise.measures.answers import Answers, Link, Token
from headwise.measures.changeable import INTERVENTION, Changeable
from headwise.measures.effects import changed_values, effect_table
from headwise.measures.outcomes import gives_one_answer
from headwise.measures.registry import AnyMeasure
from headwise.models.dumps import read_answers
from headwise.models.spec import ModelSpec, Numbers, Run
from headwise.selection import OUTCOME_LEVELS, select
from headwise.study.interventions import NONE
from headwise.tables import ReadTable
from headwise.typed import Typed

PREDICTIONS = "predictions.parquet"


class RunDumps(Typed):
    run: Run
    dumps: list[str]


class PlannedMeasure(Typed):
    measure: AnyMeasure
    """As the study has it, with the defaults that depend on the study filled in."""
    models: dict[str, ModelSpec]
    levels: dict[str, list[str]]
    """The ordered levels of every column that can stand as a factor."""
    outcomes: dict[str, list[str]]
    """The conditions of `where` that must wait for training."""
    runs: list[RunDumps]
    rows: str
    links: str
    vocabularies: dict[str, str]

    @property
    def trained(self) -> bool:
        return "seed" in self.levels

    def reads(self) -> list[str]:
        dumps = dict.fromkeys(dump for own in self.runs for dump in own.dumps)
        return [*dumps, *[PREDICTIONS] * self.trained]


@dataclass
class Sources:
    planned: PlannedMeasure
    read: ReadTable

    def answers(self, interventions: Sequence[str] | None = None) -> Iterator[Answers]:
        """Yield each model and epoch in turn, by default under the interventions of its table."""
        planned = self.planned
        rows, stored = self.read(planned.rows).to_pandas(), self.read(planned.links)
        predictions = self.read(PREDICTIONS).to_pandas() if planned.trained else None
        factors, probability = planned.measure.factors(), None
        if interventions and INTERVENTION in factors:
            factors[INTERVENTION] = list(interventions)
        linked: dict[tuple[str, ...], dict[int, Link]] = defaultdict(dict)
        for link in map(Link, *(stored[name].to_pylist() for name in Link._fields)):
            linked[link.model, *link.levels][link.row] = link
        last, numbers = None, dict[str, Numbers]()
        for own, levels in product(planned.runs, product(*factors.values())):
            run, links = own.run, linked[own.run.model, *levels]
            added = dict(zip(factors, levels, strict=True))
            frame = rows.assign(**added, model=run.model, epoch=run.epoch)
            if predictions is not None:
                keys = ["row", "model", "epoch", "seed"]
                outcomes = predictions[[*keys, *OUTCOME_LEVELS, "label_probability"]]
                frame = frame.assign(seed=run.seed).merge(outcomes, on=keys, validate="1:1")
                frame = select(frame, planned.outcomes).reset_index(drop=True)
                probability = frame.pop("label_probability").to_numpy()
            flags = pd.Series([links[row].flags for row in frame["row"]], dtype=str)
            if predictions is not None and gives_one_answer(predictions, run):
                flags = (flags + " one_answer").str.strip()
            if own is not last:
                last, numbers = own, read_answers(map(self.read, own.dumps))
            vocabulary = partial(self._vocabulary, run.model)
            yield Answers(run, frame.assign(flags=flags), links, numbers, vocabulary, probability)

    def values(self) -> pd.DataFrame:
        return pd.concat(map(self._values, self.answers()), ignore_index=True)

    def _values(self, answers: Answers) -> pd.DataFrame:
        frame = (measure := self.planned.measure).values(answers)
        if isinstance(measure, Changeable) and measure.changes:
            frame["value"] = changed_values(measure, answers, frame["value"].to_numpy(), 1)[:, 0]
        return frame

    def effects(self) -> pd.DataFrame:
        measure, models = self.planned.measure, self.planned.models
        assert isinstance(measure, Changeable)
        each = (
            effect_table(measure, own, models[own.run.model])
            for own in self.answers(measure.swept())
        )
        return pd.concat(each, ignore_index=True)

    def words(self) -> pd.DataFrame:
        measure = self.planned.measure
        words = pd.concat(map(measure.words, self.answers([NONE])), ignore_index=True)
        if "region" not in measure.factors() or not measure.per_word:
            return words
        # Each word once, with the region that it is in.
        place = [name for name in words if name in ("row", "model", "seed", "word_number")]
        words["region"] = words["region"].where(words["in_region"], "")
        inside = words.sort_values("in_region", ascending=False, kind="stable")
        order = words.groupby(place, sort=False).ngroup()
        once = inside.drop_duplicates(place)
        return once.loc[order[once.index].sort_values().index].reset_index(drop=True)

    def _vocabulary(self, model: str) -> list[Token]:
        return [Token(**token) for token in self.read(self.planned.vocabularies[model]).to_pylist()]
