"""For notebooks: read a study's results, or take one measure without the workflow."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from warnings import warn

import pandas as pd
import pyarrow as pa

from headwise.check.design import design_from_grid
from headwise.check.encoding import describe_models
from headwise.check.study import Checked, check_design
from headwise.files import Json, PathLike, read_json
from headwise.measures.dumps import attention_dump, surprisal_dump
from headwise.measures.heads import head_block, head_tables, value_at_head
from headwise.measures.sources import Sources
from headwise.measures.values import measure_values
from headwise.problems import Findings, RunError
from headwise.stimuli.grid import Grid, cell_text
from headwise.study.load import StudyFile, validate_study
from headwise.tables import read_parquet, read_tsv
from headwise.tokens.hub import fetch_weights

_ROW = "headwise row"
_NUMBERS = (
    *("estimate", "se", "df", "statistic", "p", "p_adjusted", "p_corrected", "family_size"),
    *("ci_low", "ci_high", "layer", "head"),
)


class _Tables(Mapping[str, pd.DataFrame]):
    """Tables by name, each read when it is asked for: one of every head can be large."""

    def __init__(self, files: dict[str, Path]) -> None:
        self._files = files

    def __getitem__(self, name: str) -> pd.DataFrame:
        file = self._files[name]
        return read_parquet(file) if file.suffix == ".parquet" else read_tsv(file, _NUMBERS)

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __repr__(self) -> str:
        return f"<tables: {', '.join(self._files)}>"


@dataclass(frozen=True)
class Results:
    measures: Mapping[str, pd.DataFrame]
    heads: Mapping[str, pd.DataFrame]
    words: Mapping[str, pd.DataFrame]
    coefficients: Mapping[str, pd.DataFrame]
    contrasts: Mapping[str, pd.DataFrame]
    scans: Mapping[str, pd.DataFrame]
    reproduction: pd.DataFrame
    provenance: Json


def load_results(folder: PathLike) -> Results:
    """Read a finished study's folder, such as results/study."""
    folder = Path(folder)
    if not (folder / "provenance.json").is_file():
        raise FileNotFoundError(
            f"{folder} is not a finished study's folder, such as results/study."
        )
    provenance = read_json(folder / "provenance.json")

    # A renamed measure or analysis leaves its old files behind, so go by the provenance's lists.
    def of_measures(kind: str) -> _Tables:
        files = {name: folder / kind / f"{name}.parquet" for name in provenance["measures"]}
        return _Tables({name: file for name, file in files.items() if file.is_file()})

    def of_fits(file: str, scans: bool) -> _Tables:
        fits = folder / "fits"
        own = [name for name, kind in provenance["analyses"].items() if (kind == "scan") == scans]
        found = [path for name in own for path in sorted((fits / name).rglob(file))]
        return _Tables({path.parent.relative_to(fits).as_posix(): path for path in found})

    return Results(
        measures=of_measures("measures"),
        heads=of_measures("heads"),
        words=of_measures("words"),
        coefficients=of_fits("coefficients.tsv", scans=False),
        contrasts=of_fits("contrasts.tsv", scans=False),
        scans=of_fits("heads.tsv", scans=True),
        reproduction=read_tsv(folder / "reproduction.tsv"),
        provenance=provenance,
    )


def measure(
    table: pd.DataFrame,
    model: PathLike,
    spec: Mapping[str, Any],
    *,
    sentence: str = "sentence",
    device: str = "auto",
) -> pd.DataFrame:
    """Return `table` with `value` and `flags`. `spec` is a measure as in a study file.

    It is checked as a study is: bad input raises InputError, and doubts become warnings.
    """
    if spec.get("kind") not in ("attention", "preference", "surprisal"):
        raise ValueError('spec["kind"] must be "attention", "preference" or "surprisal".')
    if find_spec("torch") is None:
        raise RunError('measure() needs torch. Install headwise with its "models" extra.')
    content = {
        "stimuli": "table",
        "columns": {"sentence": sentence, "item": _ROW},
        "models": {"model": str(model)},
        "measures": {"spec": json.loads(json.dumps(dict(spec)), parse_int=str, parse_float=str)},
    }
    findings = Findings()
    study = validate_study(content, {}, "measure()", findings)
    findings.raise_errors()
    file = StudyFile(Path("measure()"), study, findings, {})
    # Numbering the rows keeps an empty one from being skipped, which would shift the others.
    rows = [[_ROW, *map(str, table.columns)]]
    for number, cells in enumerate(table.itertuples(index=False), 1):
        rows.append([str(number), *("" if pd.isna(c) is True else cell_text(c) for c in cells)])
    design = design_from_grid(file, Grid(rows, "a data frame", first_line=-1), Path("table"))
    checked = check_design(design, describe_models(file))
    for warning in findings.warnings:
        warn(str(warning), stacklevel=2)
    values = _run_measure(checked, device)
    result = table.iloc[values["row"].to_numpy() - 1]
    return result.assign(value=values["value"].to_numpy(), flags=values["flags"].to_numpy())


def _run_measure(checked: Checked, device: str) -> pd.DataFrame:
    from headwise.models.attention import region_attention
    from headwise.models.fastest import open_network
    from headwise.models.loading import Setup, choose_device
    from headwise.models.surprisal import token_surprisal

    plan, inputs = checked.plan, checked.design.inputs
    job, model = plan["measures"]["spec"], plan["models"]["model"]
    folder = str(fetch_weights(model["source"], model["revision"]))
    setup = Setup(model | {"precision": plan["precision"]}, folder, choose_device(device))
    scored = job["kind"] == "surprisal"
    network = open_network(setup, "language_model" if scored else "base")

    def dump(name: str) -> pa.Table:
        asked = plan["dumps"][name]
        requests = inputs[asked["requests"]].to_dict("records")
        if not scored:
            return pa.concat_tables(attention_dump(region_attention(network, requests), model))
        starts = inputs[asked["word_starts"]]["id"].tolist()
        bits = token_surprisal(network, requests, asked["mask_id"], starts)
        return surprisal_dump(requests, bits)

    sources = Sources(job | job["described"], inputs[job["rows"]], inputs[job["links"]], None, dump)
    if scored:
        return measure_values(sources)
    return value_at_head(map(head_block, head_tables(sources)), job["described"]["head"])
