# Reads the measures and fits. Writes figures/, tables/, the verdicts, the provenance and the page.

drawing = Planned("figures")
reporting = Planned("report")


rule figures:
    """Draw every figure as PDF and PNG. The folder is no output: Snakemake would empty it."""
    input:
        drawing.input,
    output:
        f"{STUDY}/figures/captions.json",
        drawing.receipt,
    log:
        f"{STUDY}/logs/figures.log",
    conda:
        "../../envs/figures.yaml"
    threads: drawing.threads
    resources:
        mem_mb=drawing.mem_mb,
        runtime=drawing.runtime,
    params:
        ticket=drawing.ticket,
    message:
        "{wildcards.study}: drawing figures"
    script:
        "../scripts/figures.py"


rule report:
    """Write the results section."""
    input:
        reporting.input,
        reported_figures,
    output:
        report(f"{STUDY}/report.html", category="{study}", subcategory="Report"),
        reported(f"{STUDY}/reproduction.tsv", table="verdicts", of="published results"),
        f"{STUDY}/provenance.json",
        f"{STUDY}/tables/coefficients.tex",
        reported(f"{STUDY}/tables/coefficients.xlsx", table="workbook", of="all analyses"),
        f"{STUDY}/tables/accuracy.tsv",
        multiext(f"{STUDY}/manuscript/", "results.tex", "references.bib", "results.docx"),
        reporting.receipt,
    log:
        f"{STUDY}/logs/report.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=reporting.mem_mb,
        runtime=reporting.runtime,
    params:
        ticket=reporting.ticket,
    message:
        "{wildcards.study}: writing the report"
    script:
        "../scripts/report.py"
