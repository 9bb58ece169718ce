"""Keep a study's plan beside its results, and check the study again only when it has changed."""

from importlib.metadata import version
from pathlib import Path

from headwise.files import Json, digest, file_sha256, read_json
from headwise.launch.code_digest import PACKAGE, code_digest
from headwise.tables import write_parquet

PLAN = "inputs/plan.json"


def current_plan(study: Path, folder: Path, shard_size: int | None) -> Json:
    """Return the plan, having written the tables that it names. Raise InputError on bad input."""
    try:
        saved = read_json(folder / PLAN)
        check = saved["launch"]["check"]
        if check["fingerprint"] == _fingerprint(study, check["watched"], shard_size) and all(
            (folder / path).is_file() for path in check["inputs"]
        ):
            return saved
    except (OSError, ValueError, KeyError):
        pass  # no usable plan yet
    from headwise.check.dumps import INPUTS_PER_SHARD
    from headwise.check.study import check_study

    checked = check_study(study, shard_size or INPUTS_PER_SHARD)
    for path, frame in checked.design.inputs.items():
        if not (folder / path).is_file():
            write_parquet(frame, folder / path)
    sources = [model["source"] for model in checked.plan["models"].values()]
    watched = [str(checked.design.path), *(path for path in sources if Path(path).is_absolute())]
    check = {
        "fingerprint": _fingerprint(study, watched, shard_size),
        "watched": watched,
        "inputs": list(checked.design.inputs),
    }
    hashes = {path.name: file_sha256(path) for path in (study, checked.design.path)}
    versions = {name: version(name) for name in ("snakemake", "tokenizers")}
    versions["transformers (tokenizing)"] = version("transformers")
    return checked.plan | {"sha256": hashes, "versions": versions, "launch": {"check": check}}


def remove_unused_inputs(folder: Path, plan: Json) -> None:
    """An old input that came back with an undone edit would look older than the results."""
    used = {folder / path for path in plan["launch"]["check"]["inputs"]}
    for path in set(folder.glob("inputs/*.parquet")) - used:
        path.unlink()


def _fingerprint(study: Path, watched: list[str], shard_size: int | None) -> str:
    def state(path: Path) -> object:
        if path.is_file():
            return file_sha256(path)
        stats = {file.name: file.stat() for file in sorted(path.iterdir())}
        return [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats.items()]

    software = [code_digest(PACKAGE / "check" / "study.py"), version("transformers")]
    paths = [study.resolve(), *map(Path, watched)]
    return digest([software, shard_size, [(str(path), state(path)) for path in paths]])
