"""One run at a time in an output folder, with a lock that cannot outlive its owner."""

import fcntl
import json
import os
import shutil
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

from headwise.job import LOCK_VARIABLE, RUN_VARIABLE
from headwise.problems import RunError

HEARTBEAT_SECONDS = 10
SILENCE_MEANS_DEAD_SECONDS = 60


class FolderLock:
    """The kernel frees a file lock when its process dies. Some network disks do not share such
    locks between machines, so the owner also shows that it lives by touching the file."""

    def __init__(self, folder: Path) -> None:
        self._path = folder.resolve() / ".snakemake" / "headwise.lock"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._released = threading.Event()
        self._stream = self._path.open("a+")
        self._refuse_if_held(folder)
        run = uuid.uuid4().hex
        self._stream.truncate(0)
        json.dump({"host": socket.gethostname(), "pid": os.getpid(), "run": run}, self._stream)
        self._stream.flush()
        os.environ[LOCK_VARIABLE], os.environ[RUN_VARIABLE] = str(self._path), run
        # Nobody else runs here now, so Snakemake's own locks are those of a dead run.
        shutil.rmtree(self._path.parent / "locks", ignore_errors=True)
        (self._path.parent / "locks").mkdir(exist_ok=True)
        threading.Thread(target=self._beat, daemon=True).start()

    def release(self) -> None:
        self._released.set()
        with suppress(OSError):
            os.utime(self._path, (0, 0))
        self._stream.close()

    def _beat(self) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):
                os.utime(self._path)

    def _refuse_if_held(self, folder: Path) -> None:
        try:
            owner = json.loads(self._path.read_text())
        except ValueError:
            owner = {}
        silence = time.time() - self._path.stat().st_mtime
        elsewhere = owner.get("host") not in (None, socket.gethostname())
        held = elsewhere and silence < SILENCE_MEANS_DEAD_SECONDS
        try:
            fcntl.flock(self._stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            held = True
        except OSError:  # a disk without file locks
            held = bool(owner) and silence < SILENCE_MEANS_DEAD_SECONDS
        if held:
            raise RunError(
                f"Another run is working in {folder.resolve()}: process {owner.get('pid', '?')} on "
                f"{owner.get('host', 'this machine')}. Wait for it or stop it, or choose another "
                "output folder."
            )
