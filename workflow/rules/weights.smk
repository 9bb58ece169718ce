# Downloads a model's weights into the Hugging Face cache.

fetching = Planned("fetch_weights/{model}")


rule fetch_weights:
    """Run where Snakemake does, since a cluster's nodes may have no network."""
    input:
        fetching.input,
    output:
        fetching.receipt,
    log:
        f"{STUDY}/logs/fetch_weights/{{model}}.log",
    localrule: True
    conda:
        fetching.env
    resources:
        mem_mb=fetching.mem_mb,
        runtime=fetching.runtime,
    params:
        ticket=fetching.ticket,
    message:
        "{wildcards.study}: fetching {wildcards.model}"
    script:
        "../scripts/fetch_weights.py"
