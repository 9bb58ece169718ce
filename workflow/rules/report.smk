# Reads the measures and fits. Writes figures/, tables/, the verdicts, the provenance and the page.


rule figures:
    """Draw every figure as PDF and PNG."""
    input:
        figure_inputs,
    output:
        figures=directory(f"{STUDY}/figures"),
    log:
        f"{STUDY}/logs/figures.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=needs("mem_mb", "tables"),
        runtime=needs("runtime", "tables"),
    params:
        study=figure_settings,
        folder=study_folder,
        code=code("figures"),
    message:
        "{wildcards.study}: drawing figures"
    script:
        "../scripts/figures.py"


rule report:
    """Write the results section."""
    input:
        unpack(report_inputs),
        figures=f"{STUDY}/figures",
    output:
        page=f"{STUDY}/report.html",
        reproduction=f"{STUDY}/reproduction.tsv",
        provenance=f"{STUDY}/provenance.json",
        latex=f"{STUDY}/tables/coefficients.tex",
        workbook=f"{STUDY}/tables/coefficients.xlsx",
    log:
        f"{STUDY}/logs/report.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=needs("mem_mb", "tables"),
        runtime=needs("runtime", "tables"),
    params:
        study=report_settings,
        folder=study_folder,
        code=code("report"),
    message:
        "{wildcards.study}: writing the report"
    script:
        "../scripts/report.py"
