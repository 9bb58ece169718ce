# The files, settings and hardware of the jobs that run a model.


def model_settings(wildcards):
    """What decides a model's numbers. Its place on disk does not, so moving it reruns nothing."""
    model = plan(wildcards)["models"][wildcards.model]
    kept = {key: value for key, value in model.items() if key != "source"}
    return kept | {"precision": plan(wildcards)["precision"]}


def model_place(wildcards, input):
    """The weights' folder and the device. Snakemake does not track a param that takes `input`."""
    launched = plan(wildcards)["launch"]
    return {"folder": launched["folders"][wildcards.model], "device": launched["device"]}


def torch_env(wildcards):
    name = "torch-cuda" if plan(wildcards)["launch"]["device"] == "cuda" else "torch"
    return str(Path(workflow.basedir, "envs", f"{name}.yaml"))


def gpus(wildcards):
    return plan(wildcards)["launch"]["gpus"]


def model_threads(wildcards):
    return plan(wildcards)["launch"]["threads"] or workflow.cores


def examples(wildcards):
    return in_study(wildcards, plan(wildcards)["training"]["examples"][wildcards.model])


def previous_state(wildcards):
    before = f"training/{wildcards.model}/seed-{wildcards.seed}/epoch-{int(wildcards.epoch) - 1}"
    parts = ("weights", "optimiser") if wildcards.epoch != "1" else ()
    return {part: in_study(wildcards, f"{before}/{part}.safetensors") for part in parts}


def epoch_group(wildcards):
    """Let consecutive epochs share an allocation, if the user has asked for that."""
    together = int(config.get("epochs_per_job", 1))
    block = (int(wildcards.epoch) - 1) // together
    return f"epochs-{wildcards.model}-{wildcards.seed}-{block}" if together > 1 else None


def epoch_files(wildcards, name):
    training = plan(wildcards)["training"]
    return [
        in_study(wildcards, f"training/{model}/seed-{seed}/epoch-{epoch}/{name}")
        for model in (training["examples"] if training else [])
        for seed in training["seeds"]
        for epoch in range(training["settings"]["epochs"] + 1)
    ]


def last_weights(wildcards):
    training = plan(wildcards)["training"]
    last = f"epoch-{training['settings']['epochs']}.safetensors"
    return [
        in_study(wildcards, f"weights/{model}/seed-{seed}/{last}")
        for model in training["examples"]
        for seed in training["seeds"]
    ]


def dump_inputs(wildcards):
    dump = planned_dump(wildcards)
    files = {name: dump[name] for name in ("requests", "word_starts") if name in dump}
    if wildcards.checkpoint != "pretrained":
        files["weights"] = f"weights/{wildcards.model}/{wildcards.checkpoint}.safetensors"
    return {name: in_study(wildcards, path) for name, path in files.items()}
