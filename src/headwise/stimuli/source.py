"""Find a table, downloading it if the study says where from."""

import http.client
import os
import urllib.request
from pathlib import Path

from headwise.cache import cache_folder
from headwise.files import file_sha256, replacing
from headwise.problems import refusal
from headwise.study.sources import Source

DOWNLOAD_SECONDS = 30


def locate(source: Source, study_path: Path, place: str = "stimuli") -> Path:
    path = _supplied(source) or beside(study_path, source.file)
    if source.url and not _supplied(source):
        path = _downloaded(source, study_path, place)
    if not path.is_file():
        message = f"there is no file {path}. The path counts from the study file's folder."
        if source.obtain:
            message = (
                f"needs FOLDER/{source.file}, with HEADWISE_DATA=FOLDER. {source.obtain.strip()}"
            )
        raise refusal(str(study_path), place, message)
    if source.sha256 and (found := file_sha256(path)) != source.sha256:
        raise refusal(
            str(path),
            "",
            f"has the sha256 {found}, but {study_path} pins {source.sha256}. Replace or delete it.",
        )
    return path


def beside(study_path: Path, name: str) -> Path:
    return (study_path.parent / Path(name).expanduser()).resolve()


def _supplied(source: Source) -> Path | None:
    local = (source.url or source.obtain) and os.environ.get("HEADWISE_DATA")
    copy = Path(local).expanduser() / source.file if local else None
    return copy.resolve() if copy and copy.is_file() else None


def _downloaded(source: Source, study_path: Path, place: str) -> Path:
    cached = cache_folder() / "data" / str(source.sha256) / Path(source.file).name
    if cached.is_file():
        return cached
    try:
        with (
            urllib.request.urlopen(str(source.url), timeout=DOWNLOAD_SECONDS) as response,
            replacing(cached) as scratch,
        ):
            scratch.write_bytes(response.read())
            if file_sha256(scratch) != source.sha256:
                raise OSError("what arrived does not have the pinned sha256")
    except (OSError, http.client.HTTPException) as error:
        raise refusal(
            str(study_path),
            f"{place}.url",
            f"cannot download {source.url} ({getattr(error, 'reason', error)}). Save a copy as "
            f"FOLDER/{source.file} and set HEADWISE_DATA=FOLDER.",
        ) from None
    return cached
