"""Write values into a study file so that they read back as typed."""

import json
import re
from collections.abc import Iterable, Mapping


def scalar(text: str) -> str:
    plain = re.fullmatch(r"\w[\w./-]*( [\w./-]+)*", text)
    return text if plain else json.dumps(text, ensure_ascii=False)


def sequence(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(scalar, texts))}]"


def mapping(texts: Mapping[str, str]) -> str:
    return f"{{{', '.join(f'{scalar(key)}: {scalar(text)}' for key, text in texts.items())}}}"


def short_name(text: str, fallback: str) -> str:
    """Return a name that can also be a file's."""
    return re.sub(r"[^\w.-]+", "_", text).strip("_.-")[:60] or fallback
