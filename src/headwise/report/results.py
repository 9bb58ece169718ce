"""Read all that a study has produced, for the report and the exported tables."""

import platform
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from headwise.analyses.base import Procedure
from headwise.files import Json, read_json
from headwise.models.spec import Notes
from headwise.plan.plan import Plan
from headwise.selection import describe_cell
from headwise.stats.accuracy import accuracy_tests
from headwise.stats.reproduction import reproduce
from headwise.stats.results import Fit, Result

FORMAT_VERSION = 2


class Results:
    def __init__(self, plan: Plan, folder: Path, notes: Sequence[str]) -> None:
        self.plan, self.folder = plan, folder
        self.analyses: dict[str, tuple[Procedure[Any], Result]] = {
            name: (own.procedure, own.procedure.result_in(folder / "fits" / name))
            for name, own in plan.analyses.items()
        }
        self.fits = {
            f"{name}/{inside}".rstrip("/"): fit
            for name, (_, own) in self.analyses.items()
            for inside, fit in own.fits().items()
        }
        """By their folders under fits/."""
        self.jobs = {
            path.removesuffix(".json"): Notes(**read_json(folder / path)) for path in notes
        }

    def every_fit(self) -> Iterator[tuple[str, Fit]]:
        """Yield each fit, and then its follow-ups, with their names."""
        for name, fit in self.fits.items():
            yield name, fit
            for part in fit.follow_ups:
                yield f"{name}, within {describe_cell(part.within)}", part

    @cached_property
    def reproduction(self) -> pd.DataFrame:
        return reproduce(self.plan, {n: own for n, (_, own) in self.analyses.items()}, self.folder)

    @cached_property
    def accuracy_tests(self) -> pd.DataFrame:
        return accuracy_tests(self.plan, self.folder)

    @cached_property
    def packages(self) -> dict[str, str]:
        """The versions that the jobs themselves found."""
        loaded = [job.versions for job in self.jobs.values()]
        loaded += [result.versions for _, result in self.analyses.values()]
        names = dict.fromkeys(name for part in loaded for name in part)
        own = [
            "matplotlib",
            "pandas",
            "numpy",
            "scipy",
            *["scikit-learn"] * bool(self.plan.training),
        ]
        return {
            "headwise": self.plan.versions["headwise"],
            "python": platform.python_version(),
            **{name: _distinct(part[name] for part in loaded if name in part) for name in names},
            **{name: version(name) for name in own},
            **self.plan.versions,
        }

    @property
    def device(self) -> str:
        return _distinct(job.device for job in self.jobs.values())

    def provenance(self) -> Json:
        plan, seeds = self.plan, dict[str, object]()
        if training := plan.training:
            seeds |= {"training": training.keys.seeds, "split": training.keys.split.seed}
        seeds |= {
            name: own.seed for name, (_, own) in self.analyses.items() if own.seed is not None
        }
        return {
            "format_version": FORMAT_VERSION,
            "study": plan.name,
            "measures": {name: own.measure.kind for name, own in plan.measures.items()},
            "analyses": {name: own.procedure.kind for name, own in plan.analyses.items()},
            "inputs": plan.sha256,
            "models": {
                label: {
                    "name": model.source,
                    "revision": model.spec.revision,
                    "start_token": model.start_token,
                    "weights": model.spec.weights,
                    "numbers": model.numbers,
                }
                for label, model in plan.models.items()
            },
            "packages": self.packages,
            "seeds": seeds,
            "device": self.device,
            "precision": plan.precision,
            "settings": {name: own.measure.model_dump() for name, own in plan.measures.items()},
            "jobs": [{"job": name, **notes.stated()} for name, notes in self.jobs.items()],
        }


def _distinct(values: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(values))
