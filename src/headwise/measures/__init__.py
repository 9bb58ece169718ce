"""Reduce what the models returned to one value per row."""
