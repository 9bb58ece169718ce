"""Fingerprint the library code behind a job, since Snakemake does not follow imports."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from headwise.files import digest, file_sha256

PACKAGE = Path(__file__).parents[1]


class _Module(NamedTuple):
    digest: str
    imports: frozenset[Path]


def code_digest(start: Path) -> str:
    """Cover `start`, all of headwise that it runs, and the files named after those modules."""
    modules, pending = {start}, [start]
    while pending:
        found = _read(pending.pop()).imports - modules
        modules |= found
        pending += found
    return digest(sorted(_read(module).digest for module in modules))


@cache
def _read(path: Path) -> _Module:
    imports: set[Path] = set()

    def outline(node: object) -> object:
        """Unlike `ast.dump`, this is the same under every Python, so a folder can change hands."""
        if isinstance(node, list):
            return [outline(child) for child in node if not _is_inert(child)]
        if not isinstance(node, ast.AST):
            return ascii(node)
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports.update(_files_run_by(node, path))
        fields = (field for field in ast.iter_fields(node) if field[1] not in (None, []))
        return [type(node).__name__, {name: outline(value) for name, value in fields}]

    code = outline(ast.parse(path.read_bytes()))
    beside = [path.with_suffix(suffix) for suffix in (".R", ".html", ".css", ".js")]
    return _Module(
        digest([code, *map(file_sha256, filter(Path.is_file, beside))]), frozenset(imports)
    )


def _is_inert(node: object) -> bool:
    """Docstrings, and what only a type checker reads."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.If(test=ast.Name(id="TYPE_CHECKING"), orelse=[]):
            return True
    return False


def _files_run_by(node: ast.Import | ast.ImportFrom, importer: Path) -> Iterator[Path]:
    """Importing a.b.c runs the `__init__` of a and of b too."""
    for alias in node.names:
        start, name = PACKAGE.parent, alias.name
        if isinstance(node, ast.ImportFrom):
            start = importer.parents[node.level - 1] if node.level else start
            name = f"{node.module or ''}.{alias.name}"
        for part in filter(None, name.split(".")):
            start /= part
            if start.is_relative_to(PACKAGE):
                yield from filter(Path.is_file, (start.with_suffix(".py"), start / "__init__.py"))
