"""Write docs/keys.md from the study's schema: python -m headwise.study.reference"""

import json
from collections.abc import Iterator
from typing import Any

from headwise.study.schema import Study

_START = """# Every key

This page is generated from the schema. [The study file](study-file.md) shows the keys in use.
Wherever a list is expected, a single value will do.
"""
_TYPES = {"string": "text", "integer": "whole number", "boolean": "true or false"}

Node = dict[str, Any]


def key_reference() -> str:
    schema = Study.model_json_schema()
    return "\n".join([_START, *_blocks("The study", schema, schema["$defs"], {})])


def _blocks(title: str, block: Node, known: Node, told: dict[str, str]) -> Iterator[str]:
    """A key that several kinds share is described once."""
    lines, same = [f"## {title}\n", "| Key | Value | Default | Meaning |", "|---|---|---|---|"], []
    inner: list[tuple[str, Node]] = []
    for key, node in block["properties"].items():
        if "const" in node:
            continue
        meaning = " ".join(node.get("description", "").split())
        default = "required" if key in block.get("required", ()) else _default(node)
        line = f"| `{key}` | {_value(node)} | {default} | {meaning.replace('|', '&#124;')} |"
        if line in told:
            same.append(f"`{key}`")
            continue
        told[line] = title
        lines.append(line)
        for name in _referred(node):
            kind = known[name]["properties"].get("kind", {}).get("const")
            path = f"{title}.{key}" if block.get("title") != "Study" else key
            inner.append((f"{path}: {kind}" if kind else path, known[name]))
    lines = lines if lines[3:] else lines[:1]
    yield "\n".join([*lines, *[f"\nAs above: {', '.join(same)}."] * bool(same), ""]).replace(
        "\n\n\n", "\n\n"
    )
    for path, own in inner:
        yield from _blocks(path, own, known, told)


def _default(node: Node) -> str:
    default = node.get("default")
    if default is None or default == {} or isinstance(default, dict):
        return "–"
    return f"`{json.dumps(default).replace(chr(34), '')}`"


def _referred(node: object) -> Iterator[str]:
    if isinstance(node, list):
        for own in node:
            yield from _referred(own)
    elif isinstance(node, dict):
        if "$ref" in node:
            yield node["$ref"].rpartition("/")[2]
        yield from _referred([own for key, own in node.items() if key != "default"])


def _value(node: Node) -> str:
    if options := node.get("anyOf") or node.get("oneOf"):
        return ", or ".join(
            dict.fromkeys(_value(own) for own in options if own.get("type") != "null")
        )
    if "enum" in node or "const" in node:
        return ", ".join(f"`{own}`" for own in node.get("enum") or [node["const"]])
    if "$ref" in node:
        return "keys"
    kinds = {"array": "list", "object": "named entries", **_TYPES}
    return str(kinds.get(node["type"], node["type"]))


if __name__ == "__main__":
    print(key_reference(), end="")
