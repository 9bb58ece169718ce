"""Before a run, clear the result paths of all that is not the study's, and destroy none of it."""

import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from headwise.launch.ledger import Ledger
from headwise.problems import counted
from headwise.progress import say


def set_aside(ledger: Ledger, earlier_results: Iterable[str]) -> None:
    """A file of the user's own under another name is never touched."""
    folder = ledger.folder
    receipts = {path: own for path, own in ledger.receipts.items() if own.results}
    made = {path for receipt in receipts.values() for path in receipt.files}
    for path in sorted(made & ledger.changed):
        file = folder / path
        kept = _free(file, f"{file.stem}.edited", file.suffix)
        file.rename(kept)
        say(f"{file} was changed after it was made. That version is kept as {kept.name}.")
    # What the study no longer makes, and what no receipt accounts for.
    unsure = {*made, *ledger.results, *earlier_results} - (made & ledger.results)
    if strays := sorted(path for path in unsure if (folder / path).is_file()):
        outdated = _free(folder / "outdated" / "_", time.strftime("%Y-%m-%d_%H.%M.%S"))
        for path in strays:
            (outdated / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).rename(outdated / path)
            _remove_if_empty(folder, Path(path).parent)
        say(f"Moved {counted(len(strays), 'file')} of earlier results to {outdated}.")
    for path in receipts.keys() - {job.receipt for job in ledger.jobs}:
        (folder / path).unlink()


def _free(beside: Path, stem: str, suffix: str = "") -> Path:
    names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(path for path in map(beside.with_name, names) if not path.exists())


def _remove_if_empty(folder: Path, inside: Path) -> None:
    with suppress(OSError):
        for own in [inside, *inside.parents][:-1]:
            (folder / own).rmdir()
