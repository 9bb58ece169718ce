"""Put a conda on the PATH, installing one from conda-forge if the machine has none."""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

from headwise.cache import cache_folder
from headwise.isolation import HOST_PREFIX_VARIABLE

OLDEST_CONDA = (24, 7, 1)
_CONDARC = """\
channels: [conda-forge]  #!final
default_channels: []  #!final
channel_priority: strict  #!final
register_envs: false
number_channel_notices: 0
notify_outdated_conda: false
"""
# Snakemake activates an env twice per job, and conda's own script starts a Python each time.
# This conda serves nothing but the workflow, whose envs need only their path and their hooks.
_ACTIVATE = """\
export CONDA_PREFIX="$1" PATH="$1/bin:$PATH"
for hook in "$1"/etc/conda/activate.d/*.sh; do
    if [ -f "$hook" ]; then . "$hook"; fi
done
"""
# Snakemake asks these at every start, at over a second each, and the answers never change.
_QUESTIONS = ("info --json", "--version", "config --get channel_priority --json")


def envs_folder() -> Path:
    return cache_folder() / "envs"


def hold_envs() -> IO[str]:
    """Wait for, and return, a lock on the shared envs. Closing it releases it.

    Snakemake deletes an unfinished env, even one that a run in another folder is still making.
    """
    envs_folder().parent.mkdir(parents=True, exist_ok=True)
    lock = (envs_folder().parent / "envs.lock").open("w")
    with suppress(OSError):  # some network disks have no file locks
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another run to set up its envs ...", file=sys.stderr, flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


def env_prefix(file: Path) -> Path:
    """Find a finished env by the copy of its file that Snakemake keeps beside it."""
    copies = [copy for copy in envs_folder().glob("*.yaml") if copy.read_text() == file.read_text()]
    finished = [copy for copy in copies if copy.with_suffix(".env_setup_done").is_file()]
    return max(finished, key=lambda copy: copy.stat().st_mtime).with_suffix("")


def prepare_conda() -> str:
    """Set this process's environment for Snakemake's jobs, and return conda's base folder."""
    if any(char.isspace() for char in str(cache_folder())):
        sys.exit(
            f"conda cannot work under {cache_folder()}, which has a space in its path. Set "
            "HEADWISE_CACHE to a folder without one."
        )
    base = _installed_conda() or _own_conda()
    os.environ["PATH"] = f"{base / 'condabin'}{os.pathsep}{os.environ.get('PATH', '')}"
    os.environ["CONDA_CHANNEL_PRIORITY"] = "strict"
    os.environ["PYTHONNOUSERSITE"] = "1"
    os.environ[HOST_PREFIX_VARIABLE] = sys.prefix
    return str(base)


def _installed_conda() -> Path | None:
    """Return the user's conda if it is new enough. Its metadata tells that faster than it does."""
    found = shutil.which("conda")
    if not found:
        return None
    base = Path(found).resolve().parents[1]
    for record in base.glob("conda-meta/conda-[0-9]*.json"):
        version = tuple(int(n) for n in record.name.split("-")[1].split(".") if n.isdigit())
        if version >= OLDEST_CONDA and (base / "bin" / "activate").is_file():
            return base
    return None


def _own_conda() -> Path:
    base = cache_folder() / "conda"
    ready = base / "condabin" / "ready"
    if not ready.is_file():
        with hold_envs():
            if not ready.is_file():
                _install(base)
                _adapt(base)
                ready.touch()
    return base


def _adapt(base: Path) -> None:
    (base / ".condarc").write_text(_CONDARC)
    conda, cases = base / "bin" / "conda", []
    for number, question in enumerate(_QUESTIONS):
        answer = base / "condabin" / f"answer-{number}"
        answer.write_bytes(subprocess.check_output([conda, *question.split()]))
        cases.append(f'"{question}") exec cat "{answer}" ;;')
    launcher = "\n".join(['#!/bin/sh\ncase "$*" in', *cases, f'esac\nexec "{conda}" "$@"\n'])
    for name, text in (("bin/activate", _ACTIVATE), ("condabin/conda", launcher)):
        (base / name).unlink()  # it may be a hard link into the download cache
        (base / name).write_text(text)
        (base / name).chmod(0o755)


def _install(base: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    downloads = base.parent / "conda-downloads"

    async def fetch() -> None:
        records = await solve(
            ["conda-forge"],
            [f"conda>={'.'.join(map(str, OLDEST_CONDA))}"],
            gateway=Gateway(cache_dir=downloads / "repodata"),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(records, target_prefix=base, cache_dir=downloads, show_progress=False)

    print(f"Installing conda from conda-forge into {base} ...", file=sys.stderr, flush=True)
    shutil.rmtree(base, ignore_errors=True)
    try:
        asyncio.run(fetch())
    except Exception as error:  # rattler's errors share no base class
        sys.exit(
            f"Cannot install conda from conda-forge ({error}). Check the connection, or install "
            "Miniforge and put its conda on the PATH."
        )
    shutil.rmtree(downloads, ignore_errors=True)
