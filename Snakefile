# table + study.yaml → check → [train] → forward passes → measures → R fits → figures → report
#
# The check runs while the DAG is built, so that bad input is refused before any env is made. It
# leaves each study's plan, from which the rules take their inputs and their own slice of settings.

from snakemake.utils import min_version

min_version("9.27")

if "targets" not in config:

    configfile: "config/config.yaml"


include: "workflow/rules/setup.smk"
include: "workflow/rules/lookups/plan.smk"
include: "workflow/rules/lookups/models.smk"
include: "workflow/rules/lookups/results.smk"


for target, study_files in config["targets"].items():

    rule:
        name:
            target
        default_target: target == "all"
        input:
            collect(f"{STUDY}/report.html", study=map(study_name, study_files)),


include: "workflow/rules/training.smk"
include: "workflow/rules/forward.smk"
include: "workflow/rules/measures.smk"
include: "workflow/rules/fits.smk"
include: "workflow/rules/report.smk"
