"""One file per kind of measure, listed in `registry`, and what turns their answers into tables."""
