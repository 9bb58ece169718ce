"""What every workflow job shares: its log, its progress lines and its way of failing."""

import errno
import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from headwise.problems import RunError

LOCK_VARIABLE = "HEADWISE_LOCK"
RUN_VARIABLE = "HEADWISE_RUN"
SECONDS_BETWEEN_LINES = 10

_console: int | None = None


@contextmanager
def logged(log: str) -> Iterator[None]:
    """Send all output, R's and torch's included, to `log`; `tell` still reaches the terminal."""
    global _console
    _console = os.dup(2)
    _stop_when_superseded()
    try:
        with Path(log).open("w") as stream:
            os.dup2(stream.fileno(), 1)
            os.dup2(stream.fileno(), 2)
        yield
    except RunError as error:
        tell(f"Error: {error}")
        sys.exit(1)
    except Exception as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or (
            "No space left" in str(error)
        ):
            tell("Error: the disk is full. Free some space and repeat the command to continue.")
        else:
            tell(f"Error: {type(error).__name__}: {error}\nThe traceback is in {log}")
            traceback.print_exc()
        sys.exit(1)


def tell(message: str) -> None:
    """Write to the terminal and to the log. Outside a job, say nothing."""
    if _console is not None:
        line = f"{message}\n".encode()
        os.write(_console, line)
        os.write(2, line)


class Progress:
    """Plain lines rather than a bar, since parallel jobs share one terminal or cluster log."""

    def __init__(self, task: str, total: int, unit: str) -> None:
        self._task, self._total, self._unit = task, total, unit
        self._done = 0
        self._started = self._told = time.monotonic()

    def advance(self, count: int = 1) -> None:
        self._done += count
        now = time.monotonic()
        status = f"  {self._task}: {self._done:,} of {self._total:,} {self._unit}"
        if self._done >= self._total:
            tell(f"{status}, in {now - self._started:.0f} s")
        elif now - self._told >= SECONDS_BETWEEN_LINES:
            left = (now - self._started) * (self._total / self._done - 1)
            tell(f"{status}, about {left:.0f} s left")
            self._told = now


def _stop_when_superseded() -> None:
    """End this job if a newer run takes the folder, as one does after this job's run was killed."""
    lock, run = os.environ.get(LOCK_VARIABLE), os.environ.get(RUN_VARIABLE)
    if not lock or not run:
        return

    def watch() -> None:
        while True:
            try:
                owner = Path(lock).read_text()
            except OSError:
                owner = ""
            if owner and run not in owner:
                os._exit(1)
            time.sleep(0.25)

    threading.Thread(target=watch, daemon=True).start()
