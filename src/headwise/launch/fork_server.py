"""Runs inside an env: load its libraries once, then fork a fresh process for each job."""

import gc
import json
import os
import runpy
import select
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from types import SimpleNamespace
from typing import NoReturn

from headwise.handover import TAKEN

# Nothing here may start a thread or touch a GPU: neither survives a fork.
_MODULES = {
    "torch": "headwise.jobs.forward headwise.models.training headwise.models.changed_answers "
    "transformers.modeling_layers",
    "r": "headwise.jobs.analyses",
    "figures": "headwise.figures.draw headwise.jobs.report headwise.report.export "
    "headwise.report.manuscript headwise.report.page fontTools.subset xlsxwriter "
    "matplotlib.backends.backend_agg matplotlib.backends.backend_pdf",
}


def serve(env: str, descriptor: str) -> None:
    """The run holds the other end of stdin, so this ends with it. If it fails, jobs run alone."""
    listener = socket.socket(fileno=int(descriptor))
    gc.disable()
    for name in ("headwise.jobs.running", "pyarrow.dataset", *_MODULES[env].split()):
        import_module(name)
    if env == "r" and not _load_r():
        return
    gc.freeze()
    gc.enable()
    sys.stdout.flush()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # each job reports its own status
    while select.select([listener, sys.stdin], [], [])[0] == [listener]:
        with listener.accept()[0] as line:
            if os.fork() == 0:
                listener.close()
                _be_job(line)


def _load_r() -> bool:
    """Whatever R says on loading must reach the report, so then each job loads it again."""
    from headwise.stats.r_session import RSession

    return not any(RSession().run('loadNamespace("lmerTest"); loadNamespace("emmeans")'))


def _be_job(line: socket.socket) -> NoReturn:
    status = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for number, stream in enumerate(socket.recv_fds(line, 1, 2)[1], 1):
            os.dup2(stream, number)
            os.close(stream)
        line.sendall(TAKEN)
        request = json.loads(line.makefile("rb").readline())
        threading.Thread(target=_end_with_caller, args=[line], daemon=True).start()
        os.chdir(request["folder"])
        os.environ.update(request["variables"])
        runpy.run_path(request["script"], {"snakemake": SimpleNamespace(**request["snakemake"])})
        status = 0
    except SystemExit:
        pass  # it has said why
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        with suppress(OSError):
            line.sendall(bytes([status]))
        os._exit(status)


def _end_with_caller(line: socket.socket) -> None:
    """To Snakemake and to the user, the caller is the job."""
    with suppress(OSError):
        line.recv(1)
    os._exit(1)
