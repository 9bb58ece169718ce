# Reads each model's requests from the plan. Writes their answers to dumps/.

dumps = Planned(f"dump/{DUMP}")


rule dump_attention:
    """Run each distinct input once, and reduce every head's attention to what is asked."""
    input:
        dumps.input,
    output:
        f"{STUDY}/dumps/{DUMP}.parquet",
        f"{STUDY}/dumps/{DUMP}.json",
        dumps.receipt,
    log:
        f"{STUDY}/logs/dump_attention/{{model}}/{{checkpoint}}.{{kind}}-{{shard}}.log",
    wildcard_constraints:
        kind="|".join(ATTENTION_REQUESTS),
    conda:
        dumps.env
    threads: dumps.threads
    resources:
        gpu=dumps.gpus,
        gpu_model=dumps.gpu_type,
        mem_mb=dumps.mem_mb,
        runtime=dumps.runtime,
    params:
        ticket=dumps.ticket,
    message:
        "{wildcards.study}: attention in {wildcards.model} ({wildcards.checkpoint})"
    script:
        "../scripts/dump_attention.py"


rule dump_surprisal:
    """Run each distinct input once, and read the language model's predictions."""
    input:
        dumps.input,
    output:
        f"{STUDY}/dumps/{DUMP}.parquet",
        f"{STUDY}/dumps/{DUMP}.json",
        dumps.receipt,
    log:
        f"{STUDY}/logs/dump_surprisal/{{model}}/{{checkpoint}}.{{kind}}-{{shard}}.log",
    wildcard_constraints:
        kind="|".join(TOKEN_REQUESTS),
    conda:
        dumps.env
    threads: dumps.threads
    resources:
        gpu=dumps.gpus,
        gpu_model=dumps.gpu_type,
        mem_mb=dumps.mem_mb,
        runtime=dumps.runtime,
    params:
        ticket=dumps.ticket,
    message:
        "{wildcards.study}: {wildcards.kind} in {wildcards.model}"
    script:
        "../scripts/dump_surprisal.py"


rule dump_changed:
    """Read a model's predictions, or a classifier's, with some of its heads changed."""
    input:
        dumps.input,
    output:
        f"{STUDY}/dumps/{DUMP}.parquet",
        f"{STUDY}/dumps/{DUMP}.json",
        dumps.receipt,
    log:
        f"{STUDY}/logs/dump_changed/{{model}}/{{checkpoint}}.{{kind}}-{{shard}}.log",
    wildcard_constraints:
        kind="|".join(CHANGED_REQUESTS),
    conda:
        dumps.env
    threads: dumps.threads
    resources:
        gpu=dumps.gpus,
        gpu_model=dumps.gpu_type,
        mem_mb=dumps.mem_mb,
        runtime=dumps.runtime,
    params:
        ticket=dumps.ticket,
    message:
        "{wildcards.study}: intervening in {wildcards.model}, part {wildcards.shard}"
    script:
        "../scripts/dump_changed.py"
