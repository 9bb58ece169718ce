"""The jobs that answer one shard of a model's requests."""

from headwise.jobs.model import ModelJob
from headwise.jobs.training import kept_weights
from headwise.models.dumps import read_requests
from headwise.models.requests import (
    ATTENTION_REQUESTS,
    TOKEN_REQUESTS,
    AttentionRequest,
    TokenRequest,
    Vocabulary,
)
from headwise.models.spec import Run
from headwise.tables import ReadTable


def dump_name(run: Run, kind: str, shard: int) -> str:
    return f"{run.model}/{run.checkpoint}/{kind}-{shard}"


class DumpJob(ModelJob):
    run: Run
    kind: str
    """The `dump` of its requests."""
    shard: int
    requests: str

    @property
    def address(self) -> str:
        return f"dump/{dump_name(self.run, self.kind, self.shard)}"

    @property
    def answers(self) -> str:
        return f"dumps/{dump_name(self.run, self.kind, self.shard)}.parquet"

    @property
    def notes(self) -> str:
        return self.answers.removesuffix(".parquet") + ".json"

    def reads(self) -> list[str]:
        return [kept_weights(self.run)] if self.run.epoch else []

    def writes(self) -> list[str]:
        return [self.answers, self.notes]


class DumpAttention(DumpJob):
    script = "dump_attention"

    def asked(self, read: ReadTable) -> list[AttentionRequest]:
        return read_requests(read(self.requests), ATTENTION_REQUESTS[self.kind])


class DumpSurprisal(DumpJob):
    script = "dump_surprisal"

    mask_id: int | None
    word_starts: str

    def asked(self, read: ReadTable) -> list[TokenRequest]:
        return read_requests(read(self.requests), TOKEN_REQUESTS[self.kind])

    def vocabulary(self, read: ReadTable) -> Vocabulary:
        return Vocabulary(self.mask_id, read(self.word_starts)["id"].to_pylist())
