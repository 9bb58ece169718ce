"""Draw all of a study's figures, and list them with their captions for the report."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from headwise.figures import style
from headwise.figures.alternatives import draw_alternatives
from headwise.figures.heatmaps import draw_heatmap, draw_scan
from headwise.figures.means import draw_loss, draw_means, draw_profile
from headwise.figures.style import Drawing
from headwise.figures.tokens import draw_tokens
from headwise.files import Json, read_json, write_json
from headwise.formula import parse_formula
from headwise.job import Progress
from headwise.measures.describe import BINARY_KINDS, axis_label
from headwise.measures.dumps import attention_by_key, read_dump
from headwise.measures.heads import read_heads
from headwise.selection import describe_where, select
from headwise.stats.alternatives import alternative_sets
from headwise.tables import read_parquet, read_tsv

_SCAN_NUMBERS = ("layer", "head", "statistic", "p_corrected")


def draw_figures(study: Json, folder: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    scans = sum(analysis["kind"] == "scan" for analysis in study["analyses"].values())
    count = len(study["figures"]) + scans + len(alternative_sets(study["analyses"]))
    progress = Progress(folder.name, count + study["trained"], "figures")
    index: dict[str, Json] = {}
    with style.journal_style(json.dumps(study, ensure_ascii=False)):
        for name, spec, drawing in _drawings(study, folder):
            while name in index:  # a study's own figure may have taken an automatic one's name
                name += "_"
            style.save(drawing.figure, out / name)
            index[name] = {key: spec.get(key) for key in ("title", "section")}
            index[name]["caption"] = drawing.caption
            progress.advance()
    write_json(index, out / "captions.json")


def _drawings(study: Json, folder: Path) -> Iterator[tuple[str, Json, Drawing]]:
    analyses = study["analyses"]
    for name, spec in study["figures"].items():
        yield name, spec, _listed_figure(spec, study["measures"][spec["measure"]], folder)
    if study["trained"]:
        yield "training_loss", {}, draw_loss(read_tsv(folder / "loss.tsv", ("epoch", "loss")))
    for main, names in alternative_sets(analyses).items():
        fits = {name: read_json(folder / "fits" / name / "fit.json") for name in names}
        measures = [study["measures"][analyses[name]["measure"]]["described"] for name in names]
        own = zip(fits.values(), measures, strict=True)
        units = {_unit(fit, measure) for fit, measure in own if fit["method"]}
        drawing = draw_alternatives(names, fits, " or ".join(sorted(units)))
        yield f"{main}_alternatives", {"section": analyses[names[1]]["section"]}, drawing
    for name, analysis in analyses.items():
        if analysis["kind"] == "scan":
            tests = read_tsv(folder / "fits" / name / "heads.tsv", _SCAN_NUMBERS)
            measure = study["measures"][analysis["measure"]]["described"]
            yield f"{name}_map", {"section": analysis["section"]}, draw_scan(tests, measure)


def _unit(fit: Json, measure: Json) -> str:
    if "logistic" in fit["method"]:
        return "log-odds"
    label, scale = axis_label(measure), parse_formula(fit["formula"]).response.function
    unit = "proportion" if measure["kind"] in BINARY_KINDS else label[0].lower() + label[1:]
    return f"{scale} of {unit}" if scale else unit


def _listed_figure(spec: Json, measure: Json, folder: Path) -> Drawing:
    described, levels, file = measure["described"], measure["levels"], f"{spec['measure']}.parquet"
    if spec["kind"] == "tokens":
        arrays = [_token_matrix(matrix, folder) for matrix in spec["matrices"]]
        return draw_tokens(spec["matrices"], arrays, described["head"])
    if spec["kind"] == "heatmap":
        drawing = draw_heatmap(read_heads(folder / "heads" / file), spec, described, levels)
    else:
        source, draw = (
            ("words", draw_profile) if spec["kind"] == "profile" else ("measures", draw_means)
        )
        values = select(read_parquet(folder / source / file), spec["where"])
        if values["value"].isna().all():
            return style.message("No rows with a value meet this figure's conditions.")
        drawing = draw(values, spec, described, levels)
    shown = (
        spec["where"] | {"model": levels["model"]} if len(levels["model"]) == 1 else spec["where"]
    )
    rows = f" Rows: {describe_where(shown)}." if shown else ""
    return drawing._replace(caption=drawing.caption + rows)


def _token_matrix(matrix: Json, folder: Path) -> np.ndarray:
    dump = pa.concat_tables([read_dump(folder, name) for name in matrix["run"]["dumps"]])
    keys, values = attention_by_key(dump)
    size = len(matrix["tokens"])
    return values[keys.get_indexer(matrix["keys"])].reshape(size, size, *values.shape[1:])
