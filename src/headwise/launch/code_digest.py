"""Fingerprint the library code behind a job, since Snakemake does not follow imports."""

import ast
import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def script_digest(scripts: Path, name: str) -> str:
    return code_digest(scripts / f"{name}.py")


def code_digest(start: Path) -> str:
    """Cover `start`, all of headwise that it imports, and the files named after those modules."""
    modules, pending = {start}, [start]
    while pending:
        found = _imported(pending.pop()) - modules
        modules |= found
        pending += found
    files = [file for module in modules for file in module.parent.glob(f"{module.stem}.*")]
    return hashlib.sha256(b"\0".join(sorted(map(Path.read_bytes, files)))).hexdigest()[:16]


@cache
def _imported(path: Path) -> frozenset[Path]:
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    inside = (name.split(".")[1:] for name in names if name.startswith("headwise."))
    candidates = (PACKAGE.joinpath(*parts).with_suffix(".py") for parts in inside)
    return frozenset(file for file in candidates if file.is_file())
