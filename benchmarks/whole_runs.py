"""Benchmarks of the commands themselves, with the envs ready."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import yaml
from timing import ROOT, Row, in_turns, result, timed

from headwise.check.design import read_design
from headwise.check.regions import region_spans
from headwise.problems import Findings, InputError
from headwise.study.load import load_study

InEnv = Callable[..., str]
TOOLS = Path(sys.executable).parent
FACTORS = {
    "GP": ["nocomma", "comma"],
    "Cue": ["transitive", "intransitive"],
    "Length": ["short", "long"],
}
# BERT base's 144 heads, so that the dumps and tables are as large as its own.
SMALL_MODEL = """
import sys, transformers as tf
shape = dict(hidden_size=24, intermediate_size=24, num_hidden_layers=12, num_attention_heads=12)
tf.BertModel(tf.BertConfig(**shape)).save_pretrained(sys.argv[1])
tf.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased").save_pretrained(sys.argv[1])
"""


def _peak_megabytes(command: list[object], cwd: Path | None = None) -> float:
    """Run a command, and return the peak memory of the largest process that it started."""
    process = subprocess.Popen(
        list(map(str, command)), cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output = process.stdout.read() if process.stdout else b""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(output.decode()[-3000:])
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def headwise(*arguments: object) -> float:
    return _peak_megabytes([TOOLS / "headwise", *arguments])


def help_time(_folder: Path, _in_env: InEnv) -> Iterator[Row]:
    yield result("help", None, in_turns({"help": lambda: headwise("--help")}, 9)["help"])


def _large_study(folder: Path, rows: int, suffix: str, model: str) -> Path:
    """Repeat the garden-path items, each time with another ending, so that no sentence repeats."""
    items = pd.read_csv(ROOT / "resources" / "garden_path_transitivity.tsv", sep="\t")
    copies = (
        items.assign(item=items["item"] + 24 * n, sentence=items["sentence"] + f" {1500 + n}")
        for n in range(rows // len(items) + 1)
    )
    table, file = pd.concat(copies).head(rows), folder / f"rows{rows}.{suffix}"
    (table.to_excel if suffix == "xlsx" else table.to_csv)(file, index=False)
    study = {
        "stimuli": file.name,
        "factors": FACTORS,
        "models": {"bert": model},
        "measures": {"m": {"kind": "attention", "from": "Noun", "to": "FirstVerb", "head": "8-10"}},
        "analyses": {"a": {"measure": "m", "formula": "value ~ GP * Cue * Length + (1 | item)"}},
    }
    file.with_suffix(".yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    return file.with_suffix(".yaml")


def table_checks(folder: Path, _in_env: InEnv) -> Iterator[Row]:
    for suffix in ("csv", "xlsx"):
        study = _large_study(folder, 10_000, suffix, "google-bert/bert-base-uncased")

        def check_table(study: Path = study) -> None:
            design = read_design(load_study(study, Findings()))
            for column in ("Noun", "FirstVerb", "MainVerb"):
                region_spans(design, column, list(design.frame.index), ())
            design.file.findings.raise_errors()

        times = in_turns({"table": check_table, "all": lambda s=study: headwise("check", s)}, 2)
        note = f"10,000 rows; the whole command, with the tokenizer, takes {times['all']:.2g} s"
        yield result(f"table_checks_{suffix}", None, times["table"], note=note)


def scale(folder: Path, in_env: InEnv) -> Iterator[Row]:
    in_env("-c", SMALL_MODEL, folder / "small")
    for rows in (384, 3_840, 38_400, 100_000):
        study, peaks = _large_study(folder, rows, "csv", str(folder / "small")), []
        seconds = timed(
            lambda s=study, p=peaks: p.append(headwise("run", s, "--out", folder / "scale"))
        )
        yield result(f"scale_{rows}", None, seconds, note=f"largest process {peaks[0]:.0f} MB")


def whole_study(folder: Path, in_env: InEnv) -> Iterator[Row]:
    """Lee & Shin's reproduction alone, against only the forward passes of a per-row script."""
    studies, rows = [], []
    for kind in ("transitivity", "plausibility"):
        original = ROOT / "config" / "studies" / f"lee_shin_{kind}.yaml"
        try:
            table = read_design(load_study(original, Findings())).table
        except InputError as error:
            print(f"whole_study needs the authors' workbooks. {error}", file=sys.stderr)
            return
        rows += zip(*map(table.column, ("Sentence", "From", "To")), strict=True)
        study = yaml.load(original.read_text(), yaml.BaseLoader)
        del study["models"]["gpt2"]
        study["measures"] = {name: study["measures"][name] for name in ("dobj", "nsubj")}
        for section in ("analyses", "figures"):
            study[section] = {n: own for n, own in study[section].items() if "section" not in own}
        studies.append(folder / original.name)
        studies[-1].write_text(yaml.safe_dump(study, sort_keys=False))
    (folder / "rows.json").write_text(json.dumps(rows))
    (folder / "config.json").write_text(json.dumps({"targets": {"all": list(map(str, studies))}}))
    os.environ["HEADWISE_DATA"] = str(Path(os.environ.get("HEADWISE_DATA", ".")).resolve())
    command = [
        TOOLS / "snakemake",
        "--configfile",
        "config.json",
        "-s",
        ROOT / "Snakefile",
        "-c",
        "all",
    ]
    ours = timed(lambda: _peak_megabytes([*command, "--directory", folder], folder))
    baseline = in_env(
        ROOT / "benchmarks" / "models.py", "per_row", "--inputs", folder / "rows.json"
    )
    yield result("whole_study", float(baseline), ours)
