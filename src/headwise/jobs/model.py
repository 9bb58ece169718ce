"""What the jobs share that load a model, and the one that fetches its weights."""

from abc import abstractmethod

from headwise.jobs.base import Env, Job
from headwise.models.spec import Device, ModelSpec


class ModelJob(Job):
    makes_results = False

    model: ModelSpec
    source: str
    """A hub name, or an absolute folder."""
    device: Device
    parameters: int
    tokens: int

    @property
    def env(self) -> Env:
        return "torch"

    @property
    @abstractmethod
    def notes(self) -> str:
        """The file that says where and how it ran."""

    def settings(self) -> str:
        """Where the weights lie and what runs them do not count, so moving reruns nothing."""
        moving = ("source", "device", "parameters", "tokens")
        return self.model_dump_json(exclude={**dict.fromkeys(moving, True), "model": {"gpus"}})


class FetchWeights(Job):
    script = "fetch_weights"
    makes_results = False

    label: str
    source: str
    revision: str

    @property
    def address(self) -> str:
        return f"fetch_weights/{self.label}"

    @property
    def env(self) -> Env:
        return "torch"

    def reads(self) -> list[str]:
        return []

    def writes(self) -> list[str]:
        """The weights go to the Hugging Face cache, which all studies share."""
        return []
