# Reads token ids from the check. Writes dumps/: every head's attention, every token's score.


rule dump_attention:
    """Run each distinct input once, and reduce every head's attention to the regions."""
    input:
        unpack(dump_inputs),
    output:
        dump=f"{STUDY}/dumps/{{model}}/{{checkpoint}}/{{kind}}-{{shard}}.parquet",
        record=f"{STUDY}/dumps/{{model}}/{{checkpoint}}/{{kind}}-{{shard}}.json",
    log:
        f"{STUDY}/logs/dump_attention/{{model}}/{{checkpoint}}.{{kind}}-{{shard}}.log",
    wildcard_constraints:
        kind="attention|matrix",
    conda:
        torch_env
    threads: model_threads
    resources:
        gpu=gpus,
        mem_mb=needs("mem_mb", "forward"),
        runtime=needs("runtime", "forward"),
    params:
        model=model_settings,
        place=model_place,
        code=code("dump_attention"),
    message:
        "{wildcards.study}: attention in {wildcards.model} ({wildcards.checkpoint})"
    script:
        "../scripts/dump_attention.py"


rule dump_surprisal:
    """Score every token of each distinct input."""
    input:
        unpack(dump_inputs),
    output:
        dump=f"{STUDY}/dumps/{{model}}/{{checkpoint}}/{{kind}}-{{shard}}.parquet",
        record=f"{STUDY}/dumps/{{model}}/{{checkpoint}}/{{kind}}-{{shard}}.json",
    log:
        f"{STUDY}/logs/dump_surprisal/{{model}}/{{checkpoint}}.{{kind}}-{{shard}}.log",
    wildcard_constraints:
        kind="surprisal",
    conda:
        torch_env
    threads: model_threads
    resources:
        gpu=gpus,
        mem_mb=needs("mem_mb", "forward"),
        runtime=needs("runtime", "forward"),
    params:
        mask_id=lambda wildcards: planned_dump(wildcards)["mask_id"],
        model=model_settings,
        place=model_place,
        code=code("dump_surprisal"),
    message:
        "{wildcards.study}: surprisal in {wildcards.model}"
    script:
        "../scripts/dump_surprisal.py"
