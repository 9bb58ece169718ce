"""Fits in R, all-head scans, and verdicts on published results."""
