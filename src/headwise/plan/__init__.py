"""Check a study without loading weights, and plan the jobs that will run it."""
