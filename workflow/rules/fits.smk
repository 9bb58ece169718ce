# Reads a measure. Writes fits/<analysis>/.


rule fit:
    """Fit one analysis and its follow-ups in one R session."""
    input:
        unpack(lambda wildcards: analysis_inputs(wildcards, "measures")),
    output:
        multiext(
            f"{STUDY}/fits/{{analysis}}/",
            "coefficients.tsv",
            "contrasts.tsv",
            "cells.tsv",
            "summary.txt",
            "data.csv",
            "refit.R",
        ),
        record=f"{STUDY}/fits/{{analysis}}/fit.json",
    log:
        f"{STUDY}/logs/fit/{{analysis}}.log",
    conda:
        "../../envs/r.yaml"
    resources:
        mem_mb=needs("mem_mb", "fit"),
        runtime=needs("runtime", "fit"),
    params:
        analysis=lambda wildcards: planned_analysis(wildcards)["settings"],
        code=code("fit"),
    message:
        "{wildcards.study}: fitting {wildcards.analysis}"
    script:
        "../scripts/fit.py"


rule scan:
    """Test each term at every head, from the stored attention."""
    input:
        unpack(lambda wildcards: analysis_inputs(wildcards, "heads")),
    output:
        heads=f"{STUDY}/fits/{{analysis}}/heads.tsv",
        record=f"{STUDY}/fits/{{analysis}}/scan.json",
    log:
        f"{STUDY}/logs/scan/{{analysis}}.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=needs("mem_mb", "tables"),
        runtime=needs("runtime", "tables"),
    params:
        analysis=lambda wildcards: planned_analysis(wildcards)["settings"],
        code=code("scan"),
    message:
        "{wildcards.study}: scanning every head for {wildcards.analysis}"
    script:
        "../scripts/scan.py"
