"""The only code that imports matplotlib."""
