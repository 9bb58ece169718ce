"""That mypy really sees the jobs, the models and the measures."""

import sys
from importlib.util import find_spec

import pytest
from support import ROOT, run

# Each changes the size of its file, or mypy would trust its cache.
SLIPS = {
    "workflow/scripts/train_epoch.py": ("job.recipe", "job.recipie", '"recipie"'),
    "workflow/scripts/analyse.py": ("job.procedure.run", "job.procedure.rn", '"rn"'),
    "src/headwise/plan/jobs.py": ("KeepWeights(run=", "KeepWeights(runn=", '"runn"'),
    "src/headwise/models/distributions.py": ("logits.softmax", "logits.softmx", '"softmx"'),
    "src/headwise/measures/entropy.py": (
        "sentence.card.causal",
        "sentence.card.causall",
        '"causall"',
    ),
}


def test_a_misspelt_field_fails_mypy(tmp_path):
    if not (find_spec("mypy") and find_spec("torch")):
        pytest.skip('needs the "lint" extra')
    shadows = []
    for number, (path, (right, wrong, _)) in enumerate(SLIPS.items()):
        shadow = tmp_path / f"{number}.py"
        shadow.write_text((ROOT / path).read_text().replace(right, wrong))
        shadows += ["--shadow-file", path, shadow]
    lines = run([sys.executable, "-m", "mypy", *shadows], status=1, cwd=ROOT).splitlines()
    for path, (_, _, name) in SLIPS.items():
        assert any(line.startswith(path) and name in line for line in lines), lines
