"""Each job's typed slice of the plan: all that decides its results, and the files that it makes."""
