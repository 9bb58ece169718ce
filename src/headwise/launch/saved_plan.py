"""Keep a study's plan beside its results, and check the study again only when it has changed."""

import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from headwise.files import digest, file_sha256
from headwise.launch.code_digest import PACKAGE, code_digest
from headwise.plan.plan import Plan, Revisions
from headwise.tables import write_parquet
from headwise.typed import Typed

SAVED = "inputs/checked.json"
_READERS = (
    "headwise",
    "snakemake",
    "transformers",
    "tokenizers",
    "pandas",
    "openpyxl",
    "chardet",
    "wordfreq",
)


class SavedPlan(Typed):
    plan: Plan
    table: Path
    watched: list[Path]
    """As the study names them, so that a link is followed anew each time."""
    fingerprint: str
    inputs: list[str]
    _unsaved: dict[str, pd.DataFrame] | None = None

    def save(self, folder: Path) -> None:
        """Write it and the tables that it names, and remove those of earlier plans."""
        if self._unsaved is None:
            return
        for path, frame in self._unsaved.items():
            if not (folder / path).is_file():
                write_parquet(frame, folder / path)
        self.write(folder / SAVED)
        for unused in set(folder.glob("inputs/*.parquet")) - {folder / p for p in self.inputs}:
            unused.unlink()
        self._unsaved = None


def kept_plan(
    study: Path, folder: Path, shard_size: int | None, revisions: Revisions
) -> SavedPlan | None:
    """Return the folder's plan if it still holds."""
    with suppress(OSError, ValueError):  # no usable plan yet
        saved = SavedPlan.read(folder / SAVED)
        kept = saved.plan.revisions().items() <= revisions.items()
        whole = all((folder / path).is_file() for path in saved.inputs)
        if kept and whole and saved.fingerprint == _fingerprint(study, saved.watched, shard_size):
            return saved
    return None


def new_plan(study: Path, shard_size: int | None, revisions: Revisions | None) -> SavedPlan:
    """Without `revisions`, ask the hub for each model's newest. Raise InputError on bad input."""
    from headwise.plan.dumps import INPUTS_PER_SHARD
    from headwise.plan.study import check_study

    started = _state(study)
    checked = check_study(study, shard_size or INPUTS_PER_SHARD, revisions)
    keys = checked.design.file.study
    named = [own.file for own in (keys.stimuli, *keys.human.values())]
    named += [*(model.name for model in keys.models.values())]
    named += [f"{own.name}/{part}" for own in keys.models.values() for part in own.revisions or []]
    tables = [checked.design.path, *checked.design.human_files]
    watched = [*tables, *(study.parent / Path(name).expanduser() for name in named)]
    # A file that was saved during the check must not pass for checked next time.
    steady = started == _state(study) and {*map(file_sha256, tables)} <= {
        *checked.plan.sha256.values()
    }
    saved = SavedPlan(
        plan=checked.plan,
        table=checked.design.path,
        watched=watched,
        fingerprint=_fingerprint(study, watched, shard_size) if steady else "",
        inputs=list(checked.design.inputs),
    )
    saved._unsaved = checked.design.inputs
    return saved


def _fingerprint(study: Path, watched: list[Path], shard_size: int | None) -> str:
    software = [code_digest(PACKAGE / "plan" / "study.py"), *map(version, _READERS)]
    data = os.environ.get("HEADWISE_DATA")
    return digest([software, shard_size, data, [_state(path) for path in (study, *watched)]])


def _state(path: Path) -> list[object]:
    """A model's folder is too large to read at every start."""
    content: object = None
    if path.is_file():
        content = file_sha256(path)
    elif path.is_dir():
        stats = {os.path.realpath(file): file.stat() for file in path.iterdir() if file.exists()}
        names = sorted((file.name, os.path.realpath(file)) for file in path.iterdir())
        content = names, sorted((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats.values())
    return [os.path.realpath(path), content]
