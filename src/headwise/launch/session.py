"""One Snakemake invocation: it plans the studies that the targets need, and says how it ended."""

import errno
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple, NoReturn

from headwise.files import Json, read_json, write_json
from headwise.launch.conda import hold_envs
from headwise.launch.damage import remove_damaged_checkpoints
from headwise.launch.devices import choose_hardware
from headwise.launch.lock import FolderLock
from headwise.launch.saved_plan import PLAN, current_plan, remove_unused_inputs
from headwise.problems import BAD_INPUT, InputError, RunError, counted, refusal

CLUSTER_THREADS = 4


class Launch(NamedTuple):
    main_process: bool
    dry_run: bool
    on_cluster: bool


def study_name(path: str) -> str:
    return Path(path).stem


class Session:
    def __init__(self, config: Json, launch: Callable[[], Launch]) -> None:
        self._config, self._launch = config, launch
        self._plans: dict[str, Json] = {}
        self._lock: FolderLock | None = None
        self._envs_lock: IO[str] | None = None
        self._home = Path.cwd()
        self._stopped = False
        self.studies: dict[str, Path] = {}
        for path in (path for paths in config["targets"].values() for path in paths):
            if self.studies.setdefault(study_name(path), Path(path)) != Path(path):
                self._stop(f"Two study files are named {study_name(path)}. Rename one.", BAD_INPUT)

    def folder(self, study: str) -> Path:
        return Path(self._config.get("results", ""), study)

    def plan(self, study: str) -> Json:
        if study not in self._plans:
            try:
                self._plans[study] = self._prepare(study, self._launch())
            except InputError as error:
                self._stop(str(error), BAD_INPUT)
            except RunError as error:
                self._stop(str(error), 1)
            except OSError as error:
                full = error.errno in (errno.ENOSPC, errno.EDQUOT)
                advice = "Free some space and repeat the command." if full else "Check the folder."
                self._stop(f"Cannot write {self.folder(study).resolve()}: {error}. {advice}", 1)
        return self._plans[study]

    def envs_are_ready(self) -> None:
        if self._envs_lock:
            self._envs_lock.close()

    def close(self, finished: Callable[[], bool]) -> None:
        """Say where the reports are, and exit non-zero if an analysis in them failed."""
        if self._lock is None:
            return
        self._lock.release()
        if self._stopped or not finished():
            return
        failed = []
        for study, plan in self._plans.items():
            folder = self._home / self.folder(study)
            if (report := folder / "report.html").is_file():
                print(f"Report: {report}", flush=True)
            for name, analysis in plan["analyses"].items():
                record = folder / "fits" / name / "fit.json"
                is_fit = analysis["settings"]["kind"] != "scan" and record.is_file()
                fit = read_json(record) if is_fit else None
                for part in [fit, *fit["follow_ups"]] if fit else []:
                    if part["status"] == "failed":
                        failed.append(f"The analysis {name} of {study} failed: {part['reason']}")
        if failed:
            print("\n".join(failed), file=sys.stderr, flush=True)
            os._exit(1)  # the only way to change the status this late

    def _prepare(self, study: str, launch: Launch) -> Json:
        folder = self.folder(study)
        if not launch.main_process:
            # A cluster job follows the plan of its run, whatever has been edited since.
            return read_json(folder / PLAN)
        if not launch.dry_run and self._lock is None:
            self._lock = FolderLock(Path())
        plan = current_plan(self.studies[study], folder, self._config.get("shard_size"))
        if warnings := len(plan["warnings"]):
            _say(f'{study}: {counted(warnings, "warning")}; see the report, or "headwise check".')
        wanted = str(self._config.get("device", plan["device"]))
        plan["launch"] |= choose_hardware(wanted, self._config.get("gpu"), launch.on_cluster)
        threads = self._config.get("threads", CLUSTER_THREADS if launch.on_cluster else None)
        # None is every core, which also makes local jobs take turns on the GPU.
        shares_gpu = plan["launch"]["gpus"] and not launch.on_cluster
        plan["launch"]["threads"] = None if shares_gpu else threads
        plan["launch"]["folders"] = {
            label: model["source"] if launch.dry_run else self._weights(study, label, model)
            for label, model in plan["models"].items()
        }
        if not launch.dry_run:
            write_json(plan, folder / PLAN)
            remove_unused_inputs(folder, plan)
            for path in remove_damaged_checkpoints(folder):
                _say(f"The checkpoint {path} is damaged. It will be rebuilt when a job needs it.")
            self._envs_lock = self._envs_lock or hold_envs()
        return plan

    def _weights(self, study: str, label: str, model: Json) -> str:
        """Download here and now, so that a missing model stops the run at once and jobs need no
        network."""
        from headwise.tokens.hub import fetch_weights

        try:
            return str(fetch_weights(model["source"], model["revision"]))
        except RunError as error:
            raise refusal(str(self.studies[study]), f"models.{label}", str(error)) from None

    def _stop(self, message: str, status: int) -> NoReturn:
        # Snakemake would wrap an ordinary exception in a traceback and exit with 1.
        self._stopped = True
        _say(message)
        sys.exit(status)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
