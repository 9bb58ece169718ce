"""Gather what the measures ask of each model into forward-pass jobs."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from headwise.check.design import Design
from headwise.check.scope import Run
from headwise.files import Json
from headwise.tokens.model_card import ModelCard

INPUTS_PER_SHARD = 10_000


def checkpoint_name(run: Run) -> str:
    return f"seed-{run.seed}/epoch-{run.epoch}" if run.epoch else "pretrained"


class Dumps:
    """Requests by model, checkpoint and kind. A request that two measures share is made once."""

    def __init__(self) -> None:
        self._requests: dict[tuple[str, str, str], dict[str, Json]] = defaultdict(dict)
        self._shards: dict[tuple[str, str, str], list[str]] = defaultdict(list)

    def ask(self, run: Run, kind: str, requests: Mapping[str, Json]) -> None:
        self._requests[run.model, checkpoint_name(run), kind].update(requests)

    def plan(self, design: Design, cards: Mapping[str, ModelCard], shard_size: int) -> Json:
        jobs = {}
        for (model, checkpoint, kind), requests in self._requests.items():
            by_input = defaultdict(list)
            for key, request in sorted(requests.items()):
                by_input[tuple(request["ids"])].append({"key": key, **request})
            inputs = sorted(by_input)  # neighbours share prefixes
            for number, start in enumerate(range(0, len(inputs), shard_size), 1):
                shard = inputs[start : start + shard_size]
                frame = pd.DataFrame([request for ids in shard for request in by_input[ids]])
                name = f"{model}/{checkpoint}/{kind}-{number}"
                power = 2 if _masks(frame) else 1
                jobs[name] = {
                    "requests": design.store(kind, frame),
                    "tokens": sum(len(ids) ** power for ids in shard),
                    **_scoring_inputs(design, cards[model], frame),
                }
                self._shards[model, checkpoint, kind].append(name)
        return jobs

    def sources(self, runs: list[Run], kind: str) -> list[Json]:
        """Return each run with the dumps that hold its answers. Call this after `plan`."""
        return [
            {**run._asdict(), "dumps": self._shards[run.model, checkpoint_name(run), kind]}
            for run in runs
        ]


def _masks(requests: pd.DataFrame) -> bool:
    return "method" in requests and requests["method"].iloc[0] in ("original", "within_word")


def _scoring_inputs(design: Design, card: ModelCard, requests: pd.DataFrame) -> Json:
    if "method" not in requests:
        return {}
    corrected = (requests["method"] == "word_boundary").any()
    ids = card.tokenizer.word_initial_ids() if corrected else []
    return {
        "mask_id": card.tokenizer.mask_id,
        "word_starts": design.store("word_starts", pd.DataFrame({"id": ids}, dtype="int64")),
    }
