"""Pass a job to the process that has its env's libraries loaded already, if the run has one."""

import json
import os
import signal
import socket
import sys
from pathlib import Path

SOCKETS_VARIABLE = "HEADWISE_SOCKETS"
TAKEN = b"+"


def socket_of(folder: str, prefix: str | Path) -> str:
    return str(Path(folder, Path(prefix).name))


def hand_over() -> None:
    """Exit as the job does over there. Return if it was not taken, so that it runs here."""
    script, folder = sys.modules["__main__"], os.environ.get(SOCKETS_VARIABLE)
    if not folder or not hasattr(script, "snakemake"):
        return
    given = script.snakemake
    request = {
        "folder": str(Path.cwd()),
        "variables": {k: v for k, v in os.environ.items() if k.startswith("HEADWISE_")},
        "script": script.__file__,
        "snakemake": {
            "params": dict(given.params),
            "log": list(given.log),
            "threads": given.threads,
        },
    }
    with socket.socket(socket.AF_UNIX) as line:
        # Ctrl-C also reaches the job, which must have tidied up before Snakemake hears of its end.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            line.connect(socket_of(folder, sys.prefix))
            socket.send_fds(line, [b"."], [1, 2])
            taken = line.recv(1) == TAKEN
        except OSError:
            taken = False
        if not taken:
            signal.signal(signal.SIGINT, on_interrupt)
            return
        line.sendall(json.dumps(request).encode() + b"\n")
        status = line.recv(1)
    sys.exit(
        status[0] if status else f"Error: the job of {given.log[0]} was killed. Out of memory?"
    )
