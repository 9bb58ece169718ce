"""Look up a job's files and settings in its study's plan."""

import re

from headwise.launch.job_size import job_size
from headwise.launch.slices import figure_slice

STUDY = session.folder("{study}").as_posix()
RUN = f"{STUDY}/training/{{model}}/seed-{{seed}}"


wildcard_constraints:
    study="|".join(map(re.escape, session.studies)),
    model=r"[^/]+",
    measure=r"[^/]+",
    analysis=r"[^/]+",
    seed=r"\d+",
    epoch=r"[1-9]\d*",
    checkpoint=r"pretrained|seed-\d+/epoch-\d+",
    shard=r"\d+",


def plan(wildcards):
    return session.plan(wildcards.study)


def in_study(wildcards, path):
    return (session.folder(wildcards.study) / path).as_posix()


def planned_dump(wildcards):
    name = f"{wildcards.model}/{wildcards.checkpoint}/{wildcards.kind}-{wildcards.shard}"
    return plan(wildcards)["dumps"][name]


def planned_measure(wildcards):
    return plan(wildcards)["measures"][wildcards.measure]


def planned_analysis(wildcards):
    return plan(wildcards)["analyses"][wildcards.analysis]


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


def examples(wildcards):
    return in_study(wildcards, plan(wildcards)["training"]["examples"][wildcards.model])


def previous_state(wildcards):
    before = f"training/{wildcards.model}/seed-{wildcards.seed}/epoch-{int(wildcards.epoch) - 1}"
    parts = ("weights", "optimiser") if wildcards.epoch != "1" else ()
    return {part: in_study(wildcards, f"{before}/{part}.safetensors") for part in parts}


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


def dumps_of(wildcards, runs):
    names = dict.fromkeys(name for run in runs for name in run["dumps"])
    return [in_study(wildcards, f"dumps/{name}.parquet") for name in names]


def if_trained(wildcards, *names):
    return [in_study(wildcards, name) for name in names if plan(wildcards)["training"]]


def measure_sources(wildcards):
    measure = planned_measure(wildcards)
    return {
        "rows": in_study(wildcards, measure["rows"]),
        "links": in_study(wildcards, measure["links"]),
        "dumps": dumps_of(wildcards, measure["runs"]),
        "predictions": if_trained(wildcards, "predictions.parquet"),
    }


def measure_inputs(wildcards):
    if planned_measure(wildcards)["kind"] in ("attention", "preference"):
        return {"heads": in_study(wildcards, f"heads/{wildcards.measure}.parquet")}
    return measure_sources(wildcards)


def measure_settings(wildcards, *described):
    measure = planned_measure(wildcards)
    settings = {key: measure[key] for key in ("kind", "runs", "outcomes", "levels")}
    return settings | {key: measure["described"].get(key) for key in described}


def analysis_inputs(wildcards, folder):
    analysis = planned_analysis(wildcards)
    return {
        "table": in_study(wildcards, f"{folder}/{analysis['measure']}.parquet"),
        "columns": in_study(wildcards, analysis["columns"]),
    }


def result_files(wildcards):
    """Every table that the figures and the report draw on."""
    files = []
    for name, measure in plan(wildcards)["measures"].items():
        files += [f"measures/{name}.parquet", f"means/{name}.tsv"]
        if measure["kind"] in ("attention", "preference"):
            files.append(f"heads/{name}.parquet")
        if measure["kind"] == "surprisal":
            files.append(f"words/{name}.parquet")
    trained = if_trained(wildcards, "predictions.parquet", "loss.tsv", "shortcuts.parquet")
    return [in_study(wildcards, file) for file in files] + trained


def analysis_files(wildcards, names):
    analyses = plan(wildcards)["analyses"]
    ends = {n: "scan" if analyses[n]["settings"]["kind"] == "scan" else "fit" for n in names}
    return [in_study(wildcards, f"fits/{name}/{end}.json") for name, end in ends.items()]


def figure_settings(wildcards):
    return figure_slice(plan(wildcards))


def figure_inputs(wildcards):
    drawn = figure_settings(wildcards)
    runs = [m["run"] for figure in drawn["figures"].values() for m in figure.get("matrices", [])]
    fits = analysis_files(wildcards, drawn["analyses"])
    return result_files(wildcards) + fits + dumps_of(wildcards, runs)


def report_inputs(wildcards):
    dumps = [in_study(wildcards, f"dumps/{name}.json") for name in plan(wildcards)["dumps"]]
    records = dumps + epoch_files(wildcards, "record.json")
    fits = analysis_files(wildcards, plan(wildcards)["analyses"])
    table = in_study(wildcards, plan(wildcards)["stimuli"]["table"])
    return {"records": records, "results": [*result_files(wildcards), *fits, table]}


def report_settings(wildcards):
    return {key: value for key, value in plan(wildcards).items() if key != "launch"}


def study_folder(wildcards, output):
    return str(session.folder(wildcards.study))


def needs(resource, stage):
    """Size a job from its model and table, with more on each retry."""

    def estimate(wildcards, attempt):
        dump = planned_dump(wildcards) if stage == "forward" else None
        return job_size(plan(wildcards), stage, wildcards.get("model"), dump)[resource] * attempt

    return estimate


def epoch_group(wildcards):
    """Let consecutive epochs share an allocation, if the user has asked for that."""
    together = int(config.get("epochs_per_job", 1))
    block = (int(wildcards.epoch) - 1) // together
    return f"epochs-{wildcards.model}-{wildcards.seed}-{block}" if together > 1 else None


def model_threads(wildcards):
    return plan(wildcards)["launch"]["threads"] or workflow.cores
