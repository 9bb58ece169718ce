"""The results section: the page, its tables and the provenance."""
