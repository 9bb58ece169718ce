# The files and settings of the jobs that make tables, fits, figures and the report.

from headwise.launch.slices import figure_slice


def planned_measure(wildcards):
    return plan(wildcards)["measures"][wildcards.measure]


def planned_analysis(wildcards):
    return plan(wildcards)["analyses"][wildcards.analysis]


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
