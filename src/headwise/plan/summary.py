"""What `headwise check` shows of a study that can run."""

import math

import pandas as pd

from headwise.jobs.forward import DumpChanged
from headwise.plan.design import Design
from headwise.plan.study import Checked
from headwise.problems import counted

CELLS_SHOWN = 32
WORDS_SHOWN = 12
TOKENS_SHOWN = 60
LAPTOP_FLOPS = 100e9


def summarise(checked: Checked) -> str:
    plan, design = checked.plan, checked.design
    stimuli = plan.stimuli
    lines = [
        f"{plan.title}",
        f"{stimuli.file} ({stimuli.read_as}): {counted(stimuli.rows, 'row')}, "
        f"{counted(stimuli.sentences, 'distinct sentence')}, "
        f"{counted(stimuli.items, 'item')}",
        *_design_lines(design),
        "",
        "Models",
    ]
    for label, model in plan.models.items():
        kind = "causal" if model.spec.causal else "encoder"
        lines.append(f"  {label}: {model.source} ({kind}, {model.shape()})")
        lines += [f"    {fact}" for fact in model.facts()]
    if training := plan.training:
        sides = ", ".join(f"{count:,} {side}" for side, count in training.sides.items() if count)
        lines += ["", f"Split: {sides}"]
    lines += ["", "As the model sees them", *as_seen(checked), "", "Measures"]
    for name, measure in checked.measures.items():
        lines.append(f"  {name}: {measure.measure.kind}, {counted(len(measure.scope.rows), 'row')}")
        for label, reader in measure.readers.items():
            if reader.pieces:
                lines.append(f"    {label} {_describe_pieces(reader.pieces)}")
    lines += _cost_lines(checked)
    if plan.analyses:
        lines += ["", "Analyses"]
    for name, analysis in plan.analyses.items():
        lines.append(f"  {name}: {analysis.procedure.summary()}")
    if warnings := design.file.findings.warnings:
        lines += ["", f"{counted(len(warnings), 'warning')}, which the report will repeat:"]
        lines += [f"  {warning}" for warning in warnings]
    return "\n".join([*lines, "", "The study can run."])


def as_seen(checked: Checked) -> list[str]:
    """Return the first two inputs, token by token, with the first measure's regions bracketed."""
    for measure in checked.measures.values():
        for label, reader in measure.readers.items():
            firsts = {id(own): (row, own.encoded) for row, own in reversed(reader.inputs.items())}
            lines = []
            for row, encoded in sorted(firsts.values(), key=lambda own: own[0])[:2]:
                pieces = [reader.card.tokenizer.shown(token) for token in encoded.ids]
                for name, spans in measure.rows.spans.items():
                    if tokens := encoded.tokens_in(spans[row]):
                        pieces[tokens[0]] = f"[{name}: {pieces[tokens[0]]}"
                        pieces[tokens[-1]] += "]"
                more = "|…" * (len(pieces) > TOKENS_SHOWN)
                lines.append(f"  {label}: {'|'.join(pieces[:TOKENS_SHOWN])}{more}")
            return lines
    return []


def _cost_lines(checked: Checked) -> list[str]:
    jobs, lines = [job for job in checked.plan.dumps if isinstance(job, DumpChanged)], []
    for label in dict.fromkeys(job.model.label for job in jobs):
        own = [job for job in jobs if job.model.label == label]
        work = sum(2 * job.parameters * job.tokens for job in own)
        minutes = math.ceil(work / LAPTOP_FLOPS / 60)
        lines.append(
            f"  {label}: {counted(len(own), 'job')}, up to {work / 1e12:,.1f} TFLOP, or "
            f"{counted(minutes, 'minute')} on two laptop cores"
        )
    return ["", "The cost of the interventions", *lines] if lines else []


def _design_lines(design: Design) -> list[str]:
    factors, frame = design.factors, design.frame.drop(list(design.fillers))
    if not factors or design.word_places:
        return []
    levels = design.file.study.factors
    cells = pd.MultiIndex.from_product([levels[name] for name in factors], names=factors)
    counts = pd.MultiIndex.from_frame(frame[factors]).value_counts().reindex(cells, fill_value=0)
    table = counts.rename("rows").reset_index(allow_duplicates=True).head(CELLS_SHOWN)
    lines = ["", "Design", *(f"  {line}" for line in table.to_string(index=False).splitlines())]
    if len(cells) > CELLS_SHOWN:
        lines.append(f"  … and {counted(len(cells) - CELLS_SHOWN, 'more cell')}")
    per_item = frame.drop_duplicates(["item", *factors]).groupby("item", sort=False).size()
    short = per_item.index[per_item < per_item.max()]
    repeats = [design.table.lines[row - 1] for row in frame.index[frame.duplicated()]]
    lines += [
        f"  Gaps: {counted(int((counts == 0).sum()), 'empty cell')}; {counted(len(short), 'item')} "
        f"with fewer than {per_item.max()} cells{_examples(list(short))}",
        f"  Duplicates: {counted(len(repeats), 'row')} with an earlier row's item, cell and "
        f"sentence{_examples(repeats)}",
    ]
    return lines


def _examples(values: list[object] | list[int]) -> str:
    shown = ", ".join(map(str, values[:8])) + (", …" if len(values) > 8 else "")
    return f" ({shown})" if values else ""


def _describe_pieces(pieces: dict[str, list[str]]) -> str:
    split = ["|".join(parts) for words, parts in pieces.items() if len(parts) > len(words.split())]
    if not split:
        return f"keeps all {len(pieces)} critical words whole"
    shown = ", ".join(split[:WORDS_SHOWN]) + (", …" if len(split) > WORDS_SHOWN else "")
    return f"splits {len(split)} of {len(pieces)} critical words: {shown}"
