"""Read all that a study has produced, for the report and the exported tables."""

import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from headwise import __version__
from headwise.files import Json, read_json
from headwise.selection import describe_cell
from headwise.stats.reproduction import reproduce
from headwise.tables import read_parquet

FORMAT_VERSION = 1


@dataclass
class Results:
    plan: Json
    folder: Path
    fits: dict[str, Json]
    """Regressions, Welch tests and scans, by analysis."""
    jobs: list[Json]
    """What each model job recorded of itself."""
    reproduction: pd.DataFrame
    provenance: Json

    def kind(self, analysis: str) -> str:
        return self.plan["analyses"][analysis]["settings"]["kind"]

    def every_fit(self) -> Iterator[tuple[str, Json]]:
        """Yield each analysis that is not a scan, and then its follow-ups, with their names."""
        for name, fit in self.fits.items():
            if self.kind(name) != "scan":
                yield name, fit
                for part in fit["follow_ups"]:
                    yield f"{name}, within {describe_cell(part['within'])}", part


def read_results(plan: Json, folder: Path, records: Sequence[str]) -> Results:
    fits = {}
    for name, analysis in plan["analyses"].items():
        file = "scan.json" if analysis["settings"]["kind"] == "scan" else "fit.json"
        fits[name] = read_json(folder / "fits" / name / file)

    def read_measure(name: str) -> tuple[pd.DataFrame, str]:
        kind = plan["measures"][name]["kind"]
        return read_parquet(folder / "measures" / f"{name}.parquet"), kind

    jobs = [
        {"job": Path(path).relative_to(folder).with_suffix("").as_posix(), **read_json(path)}
        for path in records
    ]
    reproduction = reproduce(plan["published"], fits, read_measure)
    return Results(plan, folder, fits, jobs, reproduction, _provenance(plan, fits, jobs))


def _provenance(plan: Json, fits: dict[str, Json], jobs: list[Json]) -> Json:
    """Versions, devices and revisions are those that the jobs themselves found."""

    def distinct(values: Iterator[str]) -> str:
        return ", ".join(dict.fromkeys(values))

    loaded = [part.get("versions", {}) for part in [*jobs, *fits.values()]]
    names = dict.fromkeys(name for part in loaded for name in part)
    own = (
        "matplotlib",
        "pandas",
        "numpy",
        "scipy",
        *(["scikit-learn"] if plan["training"] else []),
    )
    training = plan["training"]
    seeds = (
        {"training": training["seeds"], "split": training["described"]["split"]["seed"]}
        if training
        else {}
    )
    return {
        "format_version": FORMAT_VERSION,
        "study": plan["name"],
        "measures": {name: measure["kind"] for name, measure in plan["measures"].items()},
        "analyses": {name: own["settings"]["kind"] for name, own in plan["analyses"].items()},
        "inputs": plan["sha256"],
        "models": {
            label: {"name": model["source"], "revision": model["revision"]}
            for label, model in plan["models"].items()
        },
        "packages": {
            "headwise": __version__,
            "python": platform.python_version(),
            **{name: distinct(part[name] for part in loaded if name in part) for name in names},
            **{name: version(name) for name in own},
            **plan["versions"],
        },
        "seeds": seeds | {name: fit["seed"] for name, fit in fits.items() if "seed" in fit},
        "device": distinct(job["device"] for job in jobs),
        "precision": plan["precision"],
        "jobs": jobs,
    }
