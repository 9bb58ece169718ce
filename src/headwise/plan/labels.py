"""Check the study's labels."""

from headwise.plan.design import RESERVED, Design
from headwise.problems import suggest
from headwise.study.labels import Labels


def check_labels(design: Design) -> None:
    study = design.file.study
    labels = Labels(study.labels)
    factors = study.factors | {k: v for own in study.human.values() for k, v in own.factors.items()}
    for factor, label in study.labels.items():
        key, levels = ("labels", factor), factors.get(factor)
        if not levels:
            design.file.error(key, f'"{factor}" is not a factor. {suggest(factor, factors)}')
            continue
        for level in (own for own in label.levels if own not in levels):
            design.file.error(
                key, f'"{level}" is not a level of {factor}. {suggest(level, levels)}'
            )
        others = {*RESERVED, "region", "intervention"}
        others |= {own for name in factors if name != factor for own in (name, labels.name(name))}
        if label.name in others or len({labels.level(factor, own) for own in levels}) < len(levels):
            design.file.error(key, "gives two things one name. Tell them apart.")
