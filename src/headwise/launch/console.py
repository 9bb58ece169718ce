"""Keep the terminal to progress, reports and trouble. Snakemake's own log keeps all the rest."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from headwise.launch.schedule import Slot
from headwise.progress import SECONDS_BETWEEN_LINES, bar, say

_TOLD = ("Nothing to be done", "Creating conda", "Terminating", "Will exit")


@dataclass
class Console:
    """A filter for Snakemake's terminal handler."""

    due: Callable[[], Mapping[str, Slot]]
    """The jobs that are to run, by their receipts."""
    runs: Callable[[], bool]
    """A dry run, and the like, print what Snakemake's users expect."""
    _running: dict[int, str] = field(default_factory=dict)
    _done: set[str] = field(default_factory=set)
    _started: float = 0
    _told: float = 0

    def filter(self, record: logging.LogRecord) -> bool:
        if not self.runs():
            return True
        event, given = str(getattr(record, "event", "")), vars(record)
        if event == "job_info":
            self._start(given["jobid"], given["output"], given["rule_msg"])
        elif event == "job_finished":
            self._finish(given["job_id"])
        return (
            record.levelno > logging.INFO and event in ("", "job_error", "group_error", "error")
        ) or str(record.msg).startswith(_TOLD)

    def _start(self, job: int, outputs: list[str], message: str) -> None:
        due = self.due()
        for receipt in (own for own in outputs if own in due):
            self._running[job] = receipt
            if not self._started:
                self._started = self._told = time.monotonic()
            if due[receipt].on_model:
                say(message)

    def _finish(self, job: int) -> None:
        if not (receipt := self._running.pop(job, None)):
            return
        self._done.add(receipt)
        due, now = self.due(), time.monotonic()
        if len(self._done) == len(due):
            return
        if receipt.endswith("/report.json"):
            print(f"Ready: {Path(receipt).resolve().parents[1] / 'report.html'}", flush=True)
        if now - self._told >= SECONDS_BETWEEN_LINES:
            share = sum(due[own].effort for own in self._done) / sum(s.effort for s in due.values())
            say(f"{bar(share, now - self._started)} {len(self._done)} of {len(due)} jobs")
            self._told = now
