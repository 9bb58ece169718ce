"""Gather what the measures ask of each model into forward-pass jobs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import pandas as pd

from headwise.jobs.forward import AnyDump, DumpAttention, DumpChanged, DumpSurprisal
from headwise.models.requests import AttentionRequest, Changed, ChangedLabel, Request
from headwise.models.spec import Ids, Run
from headwise.plan.design import Design
from headwise.plan.training import class_names
from headwise.portions import portions
from headwise.tokens.model_card import ModelCard

INPUTS_PER_SHARD = 10_000


def _weights_of(run: Run) -> Run:
    """Before training, all seeds are one model."""
    return run if run.epoch else replace(run, seed=None)


class Dumps:
    """Requests by model, checkpoint and kind. A request that two measures share is made once."""

    def __init__(self) -> None:
        self._requests: dict[tuple[Run, str], set[Request]] = defaultdict(set)
        self._files: dict[tuple[Run, str], list[str]] = defaultdict(list)
        self.mean_over: dict[str, list[Ids]] = {}
        """For each model, the inputs that a mean ablation averages over."""

    def ask(self, run: Run, requests: Iterable[Request]) -> None:
        weights = _weights_of(run)
        for request in requests:
            self._requests[weights, request.dump].add(request)

    def plan(
        self, design: Design, cards: Mapping[str, ModelCard], shard_size: int
    ) -> list[AnyDump]:
        jobs = []
        for (run, kind), requests in self._requests.items():
            by_input: dict[Ids, list[Request]] = defaultdict(list)
            # In an order that is the same every time, and in which neighbours share prefixes.
            for request in sorted(requests, key=lambda own: tuple(vars(own).values())):
                by_input[request.ids].append(request)
            card = cards[run.model]
            for number, shard in enumerate(_shards(by_input.values(), card, shard_size), 1):
                jobs.append(_job(design, card, run, number, shard, self.mean_over.get(run.model)))
                self._files[run, kind].append(jobs[-1].answers)
        return jobs

    def files(self, run: Run, kinds: Iterable[str]) -> list[str]:
        """Return the dumps that hold a run's answers. Call this after `plan`."""
        return [file for kind in kinds for file in self._files[_weights_of(run), kind]]


def _passes(requests: list[Request], card: ModelCard) -> int:
    """Of one input. A sweep starts at each head's own layer, so it runs half the model for each."""
    if not isinstance(requests[0], Changed):
        return requests[0].passes()
    sweep = card.heads * (card.layers + 1) // 2
    return sum(own.passes() * (2 if getattr(own, "heads", ()) else sweep) for own in requests)


def _shards(
    inputs: Iterable[list[Request]], card: ModelCard, size: int
) -> Iterator[list[list[Request]]]:
    """An input counts once, but under interventions as often as it is read."""
    return portions(
        inputs, lambda own: _passes(own, card) if isinstance(own[0], Changed) else 1, size
    )


def _job(
    design: Design,
    card: ModelCard,
    run: Run,
    shard: int,
    by_input: list[list[Request]],
    mean_over: list[Ids] | None,
) -> AnyDump:
    requests = [request for own in by_input for request in own]
    shared = DumpAttention(
        model=card.spec(design.file.study.precision),
        source=card.source,
        device=design.file.study.device,
        parameters=card.size.parameters,
        tokens=sum(len(own[0].ids) * _passes(own, card) for own in by_input),
        run=run,
        kind=requests[0].dump,
        shard=shard,
        requests=design.store(requests[0].dump, pd.DataFrame(map(vars, requests))),
    )
    if isinstance(requests[0], AttentionRequest):
        return shared
    corrected = any(getattr(own, "method", "") == "word_boundary" for own in requests)
    starts = pd.DataFrame({"id": card.tokenizer.word_initial_ids if corrected else []}, dtype=int)
    stored = design.store("word_starts", starts)
    scores = DumpSurprisal(**dict(shared), mask_id=card.tokenizer.mask_id, word_starts=stored)
    if not isinstance(requests[0], Changed):
        return scores
    return DumpChanged(
        **dict(scores),
        classes=class_names(design) if isinstance(requests[0], ChangedLabel) else [],
        mean_over=design.store("sentences", pd.DataFrame({"ids": mean_over}))
        if mean_over
        else None,
    )
