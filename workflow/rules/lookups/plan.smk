# Find a job's study, its plan and its size.

import re

from headwise.launch.job_size import job_size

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


def study_folder(wildcards, output):
    return str(session.folder(wildcards.study))


def planned_dump(wildcards):
    name = f"{wildcards.model}/{wildcards.checkpoint}/{wildcards.kind}-{wildcards.shard}"
    return plan(wildcards)["dumps"][name]


def needs(resource, stage):
    """Size a job from its model and table, with more on each retry."""

    def estimate(wildcards, attempt):
        dump = planned_dump(wildcards) if stage == "forward" else None
        return job_size(plan(wildcards), stage, wildcards.get("model"), dump)[resource] * attempt

    return estimate
