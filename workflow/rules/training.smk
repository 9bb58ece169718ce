# Reads each model's examples. Writes every epoch's predictions, and the weights to keep.


rule predict_untrained:
    """Score the test sentences at epoch 0, with a random classifier head."""
    input:
        examples=examples,
    output:
        predictions=f"{RUN}/epoch-0/predictions.parquet",
        record=f"{RUN}/epoch-0/record.json",
    log:
        f"{STUDY}/logs/predict_untrained/{{model}}.{{seed}}.log",
    conda:
        torch_env
    threads: model_threads
    resources:
        gpu=gpus,
        mem_mb=needs("mem_mb", "untrained"),
        runtime=needs("runtime", "untrained"),
    params:
        classes=lambda wildcards: plan(wildcards)["training"]["settings"]["classes"],
        model=model_settings,
        place=model_place,
        code=code("predict_untrained"),
    message:
        "{wildcards.study}: {wildcards.model} before training"
    script:
        "../scripts/predict_untrained.py"


rule train_epoch:
    """Resume from the last epoch's state, train one more, and score the test sentences."""
    input:
        unpack(previous_state),
        examples=examples,
    output:
        weights=temp(f"{RUN}/epoch-{{epoch}}/weights.safetensors"),
        optimiser=temp(f"{RUN}/epoch-{{epoch}}/optimiser.safetensors"),
        predictions=f"{RUN}/epoch-{{epoch}}/predictions.parquet",
        record=f"{RUN}/epoch-{{epoch}}/record.json",
    log:
        f"{STUDY}/logs/train_epoch/{{model}}.{{seed}}.{{epoch}}.log",
    group:
        epoch_group
    conda:
        torch_env
    threads: model_threads
    resources:
        gpu=gpus,
        mem_mb=needs("mem_mb", "training"),
        runtime=needs("runtime", "training"),
    params:
        training=lambda wildcards: plan(wildcards)["training"]["settings"],
        model=model_settings,
        place=model_place,
        code=code("train_epoch"),
    message:
        "{wildcards.study}: training {wildcards.model}, epoch {wildcards.epoch}"
    script:
        "../scripts/train_epoch.py"


rule keep_weights:
    """Copy an epoch's weights before its state is deleted."""
    input:
        weights=f"{RUN}/epoch-{{epoch}}/weights.safetensors",
        # It outlives the state, so kept weights are known to be stale after retraining.
        record=f"{RUN}/epoch-{{epoch}}/record.json",
    output:
        weights=f"{STUDY}/weights/{{model}}/seed-{{seed}}/epoch-{{epoch}}.safetensors",
    log:
        f"{STUDY}/logs/keep_weights/{{model}}.{{seed}}.{{epoch}}.log",
    priority: 1
    localrule: True
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=needs("mem_mb", "tables"),
        runtime=needs("runtime", "tables"),
    params:
        code=code("keep_weights"),
    message:
        "{wildcards.study}: keeping {wildcards.model}'s weights of epoch {wildcards.epoch}"
    script:
        "../scripts/keep_weights.py"


rule collect_predictions:
    """Join all epochs' predictions, and score the shortcuts on the same test sentences."""
    input:
        predictions=lambda wildcards: epoch_files(wildcards, "predictions.parquet"),
        records=lambda wildcards: epoch_files(wildcards, "record.json"),
        baselines=lambda wildcards: in_study(wildcards, plan(wildcards)["training"]["baselines"]),
        weights=last_weights,
    output:
        predictions=f"{STUDY}/predictions.parquet",
        loss=f"{STUDY}/loss.tsv",
        shortcuts=f"{STUDY}/shortcuts.parquet",
    log:
        f"{STUDY}/logs/collect_predictions.log",
    conda:
        "../../envs/figures.yaml"
    resources:
        mem_mb=needs("mem_mb", "tables"),
        runtime=needs("runtime", "tables"),
    params:
        code=code("collect_predictions"),
    message:
        "{wildcards.study}: collecting predictions"
    script:
        "../scripts/collect_predictions.py"
