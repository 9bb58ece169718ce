"""Gather what the measures ask of each model into forward-pass jobs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd

from headwise.jobs.forward import DumpAttention, DumpSurprisal
from headwise.models.requests import AttentionRequest, Request, TokenScores
from headwise.models.spec import Ids, Run
from headwise.plan.design import Design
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

    def ask(self, run: Run, requests: Iterable[Request]) -> None:
        weights = _weights_of(run)
        for request in requests:
            self._requests[weights, request.dump].add(request)

    def plan(
        self, design: Design, cards: Mapping[str, ModelCard], shard_size: int
    ) -> list[DumpAttention | DumpSurprisal]:
        jobs = []
        for (run, kind), requests in self._requests.items():
            by_input: dict[Ids, list[Request]] = defaultdict(list)
            # In an order that is the same every time, and in which neighbours share prefixes.
            for request in sorted(requests, key=lambda own: tuple(vars(own).values())):
                by_input[request.ids].append(request)
            inputs = list(by_input.values())
            for number, start in enumerate(range(0, len(inputs), shard_size), 1):
                shard = inputs[start : start + shard_size]
                jobs.append(_job(design, cards[run.model], run, number, shard))
                self._files[run, kind].append(jobs[-1].answers)
        return jobs

    def files(self, run: Run, kinds: Iterable[str]) -> list[str]:
        """Return the dumps that hold a run's answers. Call this after `plan`."""
        return [file for kind in kinds for file in self._files[_weights_of(run), kind]]


def _job(
    design: Design, card: ModelCard, run: Run, shard: int, by_input: list[list[Request]]
) -> DumpAttention | DumpSurprisal:
    requests = [request for own in by_input for request in own]
    shared = DumpAttention(
        model=card.spec(design.file.study.precision),
        source=card.source,
        device=design.file.study.device,
        parameters=card.size.parameters,
        tokens=sum(len(own[0].ids) * own[0].passes() for own in by_input),
        run=run,
        kind=requests[0].dump,
        shard=shard,
        requests=design.store(requests[0].dump, pd.DataFrame(map(vars, requests))),
    )
    if isinstance(requests[0], AttentionRequest):
        return shared
    corrected = any(isinstance(r, TokenScores) and r.method == "word_boundary" for r in requests)
    starts = pd.DataFrame({"id": card.tokenizer.word_initial_ids if corrected else []}, dtype=int)
    stored = design.store("word_starts", starts)
    return DumpSurprisal(**dict(shared), mask_id=card.tokenizer.mask_id, word_starts=stored)
