"""One file per kind of analysis, listed in `registry`. Their arithmetic is in `stats`."""
