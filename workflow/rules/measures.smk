# Reads the dumps and predictions. Writes heads/, effects/, words/, measures/ and means/.

by_head = Planned("heads/{measure}")
by_change = Planned("effects/{measure}")
by_word = Planned("words/{measure}")
by_row = Planned("measure/{measure}")


rule heads:
    """One measure's value at every layer and head."""
    input:
        by_head.input,
    output:
        f"{STUDY}/heads/{{measure}}.parquet",
        by_head.receipt,
    log:
        f"{STUDY}/logs/heads/{{measure}}.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=by_head.mem_mb,
        runtime=by_head.runtime,
    params:
        ticket=by_head.ticket,
    message:
        "{wildcards.study}: {wildcards.measure} at every head"
    script:
        "../scripts/heads.py"


rule effects:
    """One measure's value with each head changed in turn."""
    input:
        by_change.input,
    output:
        f"{STUDY}/effects/{{measure}}.parquet",
        by_change.receipt,
    log:
        f"{STUDY}/logs/effects/{{measure}}.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=by_change.mem_mb,
        runtime=by_change.runtime,
    params:
        ticket=by_change.ticket,
    message:
        "{wildcards.study}: {wildcards.measure} with each head changed"
    script:
        "../scripts/effects.py"


rule words:
    """One measure's table of words."""
    input:
        by_word.input,
    output:
        f"{STUDY}/words/{{measure}}.parquet",
        f"{STUDY}/words/{{measure}}.tsv",
        by_word.receipt,
    log:
        f"{STUDY}/logs/words/{{measure}}.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=by_word.mem_mb,
        runtime=by_word.runtime,
    params:
        ticket=by_word.ticket,
    message:
        "{wildcards.study}: {wildcards.measure} word by word"
    script:
        "../scripts/words.py"


rule measure:
    """One value per row, model and epoch, and its mean in each cell."""
    input:
        by_row.input,
    output:
        f"{STUDY}/measures/{{measure}}.parquet",
        reported(f"{STUDY}/means/{{measure}}.tsv", table="means", of="{measure}"),
        by_row.receipt,
    log:
        f"{STUDY}/logs/measure/{{measure}}.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=by_row.mem_mb,
        runtime=by_row.runtime,
    params:
        ticket=by_row.ticket,
    message:
        "{wildcards.study}: measure {wildcards.measure}"
    script:
        "../scripts/measure.py"
