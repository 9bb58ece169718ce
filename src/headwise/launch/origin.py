"""Which study a results folder belongs to, with its models' revisions and its results."""

import os
from collections.abc import Sequence
from pathlib import Path

from headwise.launch.saved_plan import SavedPlan
from headwise.plan.plan import Revisions
from headwise.problems import InputError, refusal
from headwise.typed import Typed

ORIGIN = "origin.json"


class Revision(Typed):
    name: str
    asked: str | None
    commit: str


class Origin(Typed):
    study: Path | None
    """None where a folder names only its table: it is of format 1, or has lost this file."""
    relative: str | None
    """The study file from the results folder, which holds when the two are moved together."""
    table: Path
    sha256: list[str]
    """Of the study file and of its table."""
    models: list[str]
    revisions: list[Revision]
    results: Sequence[str] = ()
    """What the last run was to make, so that it can be set aside even without its receipts."""

    @classmethod
    def of(cls, study: Path | None, saved: SavedPlan, folder: Path, earlier: Revisions) -> "Origin":
        revisions = {**earlier, **saved.plan.revisions()}
        return cls(
            study=study.resolve() if study else None,
            relative=os.path.relpath(study.resolve(), folder.resolve()) if study else None,
            table=saved.table,
            sha256=list(saved.plan.sha256.values())[:2],
            models=[model.spec.revision for model in saved.plan.models.values()],
            revisions=[Revision(name=k[0], asked=k[1], commit=c) for k, c in revisions.items()],
        )

    def kept_revisions(self) -> Revisions:
        return {(own.name, own.asked): own.commit for own in self.revisions}

    def successor(self, new: "Origin", folder: Path) -> "Origin":
        """Return whose the folder is now. Raise InputError if `new` is another study."""
        if self.study is None:
            same = self.table == new.table or self.sha256[-1] == new.sha256[-1]
            same |= self.sha256[0] == new.sha256[0] and not self.table.exists()
        elif self.study == new.study or self.relative == new.relative:
            same = True
        elif not self.study.exists():  # it has moved, if it is still recognisable
            same = bool(set(self.sha256) & set(new.sha256))
        elif (self.sha256, self.models) == (new.sha256, new.models):
            return self  # a copy, until it is edited
        else:
            same = False
        if not same:
            raise self._refusal(new, folder)
        return new

    def _refusal(self, new: "Origin", folder: Path) -> InputError:
        return refusal(
            str(new.study),
            "",
            f"{folder.resolve()} holds the results of another study, {self.study or self.table}. "
            "Choose another --out, or rename this study file. To replace those results, or if "
            'this is that study in a new place, add "--config replace=true".',
        )
