"""Add a measure's interventions to its questions, its links and the jobs."""

from __future__ import annotations

from itertools import chain
from typing import TYPE_CHECKING

from headwise.measures.base import ForwardMeasure
from headwise.measures.changeable import Changeable
from headwise.plan.dumps import Dumps
from headwise.plan.encoding import Start, encode_rows
from headwise.plan.interventions import UNREACHED, Changer
from headwise.study.interventions import Ablate
from headwise.tokens.model_card import ModelCard

if TYPE_CHECKING:
    from headwise.plan.measures import CheckedMeasure


def intervene(checked: CheckedMeasure, measure: Changeable, card: ModelCard, dumps: Dumps) -> None:
    """Each intervention's questions and links are the untouched ones, with changed requests."""
    rows, design, model = checked.rows, checked.rows.design, card.label
    runs, training = (
        [run for run in checked.scope.runs if run.model == model],
        design.file.study.training,
    )
    start = Start(training.bos, training.space_first_word) if training else Start(True, False)
    if isinstance(measure, ForwardMeasure):
        start = Start(bool(measure.bos), bool(measure.space_first_word))
    elif not all(run.epoch for run in runs):
        design.file.error(
            (*rows.key, "where"), "interventions need a trained classifier. Leave out epoch 0."
        )
    links = [link for link in checked.links if link.model == model]
    for name, entry in measure.changes.items():
        changer, reached = Changer.of(name, entry, measure, rows, card, start), dict[int, bool]()
        for levels in checked.untouched:
            found = changer.ask(measure.at(dict(zip(checked.scope.variants, levels, strict=True))))
            reached |= {
                row: reached.get(row, False) or own is not None for row, own in found.items()
            }
            own, changed = (*levels[:-1], name), {row: own or [] for row, own in found.items()}
            checked.asked[model, own] = {
                row: question._replace(changed=changed.get(row, ()))
                for row, question in checked.asked[model, levels].items()
            }
            checked.links += [
                link._replace(levels=own, changed=[r.key for r in changed.get(link.row, ())])
                for link in links
                if link.levels == levels
            ]
            for run in runs:
                dumps.ask(run, chain.from_iterable(changed.values()))
        changer.error(
            f"{name} {UNREACHED.format(model=model)}", [row for row in reached if not reached[row]]
        )
        if isinstance(entry, Ablate) and entry.with_ == "mean":
            _average_over(checked, card, start, dumps)


def _average_over(checked: CheckedMeasure, card: ModelCard, start: Start, dumps: Dumps) -> None:
    design = checked.rows.design
    sentences = dict(zip(design.frame.index, design.frame["sentence"], strict=True))
    inputs = encode_rows(design, card, sentences, start, None, False).values()
    distinct = sorted({tuple(own.encoded.ids) for own in inputs})
    if dumps.mean_over.setdefault(card.label, distinct) != distinct:
        message = 'the measures with a mean ablation need the same "bos" and "space_first_word".'
        design.file.error(checked.rows.key, message)
