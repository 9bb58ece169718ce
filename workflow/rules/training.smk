# Reads each model's examples. Writes every epoch's predictions, and the weights to keep.

untrained = Planned("predict_untrained/{model}/{seed}")
epochs = Planned("train_epoch/{model}/{seed}/{epoch}")
keeping = Planned("keep_weights/{model}/{seed}/{epoch}")
collecting = Planned("collect_predictions")


rule predict_untrained:
    """Score the test sentences at epoch 0, with a random classifier head."""
    input:
        untrained.input,
    output:
        f"{RUN}/epoch-0/predictions.parquet",
        f"{RUN}/epoch-0/record.json",
        untrained.receipt,
    log:
        f"{STUDY}/logs/predict_untrained/{{model}}.{{seed}}.log",
    conda:
        untrained.env
    threads: untrained.threads
    resources:
        gpu=untrained.gpus,
        gpu_model=untrained.gpu_type,
        mem_mb=untrained.mem_mb,
        runtime=untrained.runtime,
    params:
        ticket=untrained.ticket,
    message:
        "{wildcards.study}: {wildcards.model} before training"
    script:
        "../scripts/predict_untrained.py"


rule train_epoch:
    """Resume from the last epoch's state, train one more, and score the test sentences."""
    input:
        epochs.input,
    output:
        temp(f"{RUN}/epoch-{{epoch}}/weights.safetensors"),
        temp(f"{RUN}/epoch-{{epoch}}/optimiser.safetensors"),
        f"{RUN}/epoch-{{epoch}}/predictions.parquet",
        f"{RUN}/epoch-{{epoch}}/record.json",
        epochs.receipt,
    log:
        f"{STUDY}/logs/train_epoch/{{model}}.{{seed}}.{{epoch}}.log",
    group:
        epochs.group
    conda:
        epochs.env
    threads: epochs.threads
    resources:
        gpu=epochs.gpus,
        gpu_model=epochs.gpu_type,
        mem_mb=epochs.mem_mb,
        runtime=epochs.runtime,
    params:
        ticket=epochs.ticket,
    message:
        "{wildcards.study}: training {wildcards.model}, epoch {wildcards.epoch}"
    script:
        "../scripts/train_epoch.py"


rule keep_weights:
    """Copy an epoch's weights before its state is deleted."""
    input:
        keeping.input,
    output:
        f"{STUDY}/weights/{{model}}/seed-{{seed}}/epoch-{{epoch}}.safetensors",
        keeping.receipt,
    log:
        f"{STUDY}/logs/keep_weights/{{model}}.{{seed}}.{{epoch}}.log",
    priority: 1
    localrule: True
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=keeping.mem_mb,
        runtime=keeping.runtime,
    params:
        ticket=keeping.ticket,
    message:
        "{wildcards.study}: keeping {wildcards.model}'s weights of epoch {wildcards.epoch}"
    script:
        "../scripts/keep_weights.py"


rule collect_predictions:
    """Join all epochs' predictions, and score the shortcuts on the same test sentences."""
    input:
        collecting.input,
    output:
        f"{STUDY}/predictions.parquet",
        reported(f"{STUDY}/loss.tsv", table="loss", of="training"),
        f"{STUDY}/shortcuts.parquet",
        collecting.receipt,
    log:
        f"{STUDY}/logs/collect_predictions.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=collecting.mem_mb,
        runtime=collecting.runtime,
    params:
        ticket=collecting.ticket,
    message:
        "{wildcards.study}: collecting predictions"
    script:
        "../scripts/collect_predictions.py"
