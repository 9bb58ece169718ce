"""The R for what goes beside a fit's own tests: effect sizes, omnibus tests and the like."""

from pathlib import Path

FURTHER_TESTS = Path(__file__).with_suffix(".R").read_text(encoding="utf-8")
