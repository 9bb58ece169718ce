"""What the Snakefile and the command line need to start a run."""
