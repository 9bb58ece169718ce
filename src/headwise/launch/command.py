"""Build the Snakemake arguments that run one study file from any folder."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_PROFILE_FLAGS = ("--profile", "--workflow-profile")


def pipeline_folder() -> Path:
    """Return the folder with the Snakefile: inside a wheel's package, or the checkout."""
    bundled = _PACKAGE / "pipeline"
    return bundled if bundled.is_dir() else _PACKAGE.parents[1]


def snakemake_arguments(study: Path, out: Path, arguments: Sequence[str]) -> list[str]:
    """Write the run's config under `out`, and return the arguments, with the user's last."""
    config = out / ".snakemake" / "headwise" / f"{study.stem}.json"
    config.parent.mkdir(parents=True, exist_ok=True)
    # Snakemake writes its log even when there is nothing to do, and would end in a traceback.
    for folder in (config.parent, config.parents[1]):
        tempfile.TemporaryFile(dir=folder).close()
    text = json.dumps({"targets": {"all": [str(study.resolve())]}})
    if not config.is_file() or config.read_text() != text:
        config.write_text(text)
    return [
        *("--configfile", str(config.resolve())),
        *("--snakefile", str(pipeline_folder() / "Snakefile")),
        *("--directory", str(out.resolve())),
        *_with_bundled_profiles(arguments),
    ]


def _with_bundled_profiles(arguments: Sequence[str]) -> list[str]:
    """Let `--profile slurm` mean ours, unless the current folder has one of that name."""
    words = [
        part
        for word in arguments
        for part in (word.split("=", 1) if word.startswith(_PROFILE_FLAGS) else [word])
    ]
    for index, word in enumerate(words[1:], 1):
        bundled = pipeline_folder() / "profiles" / word.removeprefix("profiles/")
        if words[index - 1] in _PROFILE_FLAGS and not Path(word).exists() and bundled.is_dir():
            words[index] = str(bundled)
    return words
