"""The one boundary with R."""

import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple


class Attempt(NamedTuple):
    said: list[str]
    error: str


class RSession:
    def __init__(self) -> None:
        _ignore_personal_setup()
        from rpy2 import robjects

        self._r = robjects.r
        self._r(".libPaths(.Library, include.site = FALSE); options(width = 120)")
        self._r(Path(__file__).with_suffix(".R").read_text(encoding="utf-8"))

    def start(self, data: Path, informative: Sequence[bool]) -> None:
        """Begin a fit in a clean scope. `informative` marks the rows outside one-sided cells."""
        from rpy2 import robjects

        robjects.globalenv["informative"] = robjects.BoolVector(list(informative))
        robjects.globalenv["path"] = robjects.StrVector([str(data)])
        self._r("scope <- new.env()")

    def run(self, code: str) -> Attempt:
        result = _plain(self._r["attempt"](code, self._r["scope"]))
        return Attempt(result["said"], "".join(result["error"]))

    def read(self, call: str) -> tuple[dict[str, list[Any]], Attempt]:
        """Return the named list that a function of r_session.R gives, and what R said meanwhile."""
        attempt = self.run(f"result <- {call}")
        return ({} if attempt.error else _plain(self._r("scope$result"))), attempt

    def versions(self) -> dict[str, str]:
        loaded = _plain(self._r("loaded_versions()"))
        return {name: found[0] for name, found in loaded.items()} | {"rpy2": version("rpy2")}


def _plain(named: Any) -> dict[str, list[Any]]:
    return {name: list(column) for name, column in zip(named.names, named, strict=True)}


def _ignore_personal_setup() -> None:
    """A personal library or profile would override the pinned packages and their options."""
    for name in ("R_LIBS", "R_ENVIRON", "R_PROFILE"):
        os.environ.pop(name, None)
    for name in ("R_LIBS_USER", "R_LIBS_SITE", "R_PROFILE_USER", "R_ENVIRON_USER"):
        os.environ[name] = os.devnull
    if (home := Path(sys.prefix, "lib", "R")).is_dir():
        os.environ["R_HOME"] = str(home)
    os.environ["LC_ALL"] = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    os.environ["LANGUAGE"] = "en"  # its messages are recognised by their English wording
