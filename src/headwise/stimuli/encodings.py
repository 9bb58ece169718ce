"""Decode the text files that spreadsheets and editors save."""

import codecs
import re

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def decode(data: bytes) -> tuple[str, str]:
    """Return the text and its encoding; raise UnicodeError where the bytes do not tell."""
    encoding = _unicode_encoding(data) or _legacy_encoding(data)
    return data.decode(encoding), encoding


def _unicode_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    if b"\0" in data:
        return "utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be"
    try:
        data.decode("utf-8")
    except UnicodeError:
        # Mostly valid UTF-8 is a damaged or pasted-together file, not a legacy one.
        salvaged = data.decode("utf-8", errors="replace")
        broken = salvaged.count("\ufffd")
        if len(re.findall(r"[^\x00-\x7f]", salvaged)) - broken > broken:
            raise
        return None
    return "utf-8"


def _legacy_encoding(data: bytes) -> str:
    """Tell Korean from Western text. Either decodes many files, so look at the result."""
    try:
        foreign = re.findall(r"[^\x00-\x7f]", data.decode("cp949"))
    except UnicodeError:
        foreign = []
    # Western accents before a letter land in CP949's rare extension, never in EUC-KR's two bytes.
    hangul = [char for char in foreign if "가" <= char <= "힣" and len(char.encode("euc-kr")) == 2]
    letters = [char for char in foreign if char.isalpha()]
    long_runs = re.search(rb"[\x80-\xff]{4}", data)
    if hangul and len(hangul) >= 0.9 * len(letters):
        if long_runs:
            return "cp949"
    elif not long_runs:
        return "cp1252"
    raise UnicodeError("neither clearly Windows-1252 nor clearly CP949")
