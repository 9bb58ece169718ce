"""The only code that imports torch. `spec`, `requests` and `jobs` do without it."""
