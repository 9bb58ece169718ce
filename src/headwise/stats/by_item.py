"""The R that tests by item. The session loads it once, and each refit.R holds a copy."""

from pathlib import Path

BY_ITEM = Path(__file__).with_suffix(".R").read_text(encoding="utf-8")
