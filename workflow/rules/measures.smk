# Reads the dumps and predictions. Writes heads/, words/, measures/ and means/.


rule heads:
    """One measure's value at every layer and head."""
    input:
        unpack(measure_sources),
    output:
        heads=f"{STUDY}/heads/{{measure}}.parquet",
    log:
        f"{STUDY}/logs/heads/{{measure}}.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=needs("mem_mb", "tables"),
        runtime=needs("runtime", "tables"),
    params:
        measure=lambda wildcards: measure_settings(wildcards),
        folder=study_folder,
        code=code("heads"),
    message:
        "{wildcards.study}: {wildcards.measure} at every head"
    script:
        "../scripts/heads.py"


rule words:
    """Every word's surprisal, to join with reading times."""
    input:
        unpack(measure_sources),
    output:
        words=f"{STUDY}/words/{{measure}}.parquet",
        text=f"{STUDY}/words/{{measure}}.tsv",
    log:
        f"{STUDY}/logs/words/{{measure}}.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=needs("mem_mb", "tables"),
        runtime=needs("runtime", "tables"),
    params:
        measure=lambda wildcards: measure_settings(wildcards, "unscored"),
        folder=study_folder,
        code=code("words"),
    message:
        "{wildcards.study}: {wildcards.measure} word by word"
    script:
        "../scripts/words.py"


rule measure:
    """One value per row, model and epoch, and its mean in each cell."""
    input:
        unpack(measure_inputs),
    output:
        table=f"{STUDY}/measures/{{measure}}.parquet",
        means=f"{STUDY}/means/{{measure}}.tsv",
    log:
        f"{STUDY}/logs/measure/{{measure}}.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=needs("mem_mb", "tables"),
        runtime=needs("runtime", "tables"),
    params:
        measure=lambda wildcards: measure_settings(wildcards, "head", "unscored", "formula"),
        folder=study_folder,
        code=code("measure"),
    message:
        "{wildcards.study}: measure {wildcards.measure}"
    script:
        "../scripts/measure.py"
