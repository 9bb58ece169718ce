"""Fine-tune a sequence classifier one epoch at a time, resuming exactly."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from headwise.files import Json, PathLike
from headwise.job import Progress, tell
from headwise.models.batches import Ids, in_batches
from headwise.models.checkpoints import EMBEDDING_ROWS, load_tensors, save_tensors
from headwise.models.lean import LeanNetwork
from headwise.models.loading import Setup, load_model
from headwise.problems import RunError

# Reading the loss makes a GPU wait, so it is read only now and then.
STEPS_BETWEEN_LOSS_CHECKS = 50


class Classifier:
    """The pretrained model under a new head, which is random and follows the seed."""

    def __init__(self, setup: Setup, classes: Sequence[str], seed: int) -> None:
        self.setup, self.classes = setup, list(classes)
        torch.manual_seed(seed)
        self.network = load_model(
            setup,
            "classifier",
            id2label=dict(enumerate(classes)),
            label2id={name: number for number, name in enumerate(classes)},
            pad_token_id=setup.model["pad_id"],
        )
        # A checkpoint may bring a head from another task.
        body = set(self.network.base_model.modules())
        spread = getattr(self.network.config, "initializer_range", 0.02)
        for module in self.network.modules():
            if isinstance(module, nn.Linear) and module not in body:
                nn.init.normal_(module.weight, std=spread)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
        self._lean = LeanNetwork(self.network, setup)

    def logits(self, batch: Sequence[Ids]) -> torch.Tensor:
        """A causal model's head reads the last token, and an encoder's the first."""
        causal = self.setup.model["causal"]
        read = [(number, len(ids) - 1 if causal else 0) for number, ids in enumerate(batch)]
        return self._lean(batch, read).logits.float()

    def predict(self, examples: Sequence[Json]) -> list[Json]:
        """Return each test row's prediction, its probability, and that of the true label."""
        self.network.eval()
        test = [example for example in examples if example["side"] == "test"]
        inputs = [tuple(example["ids"]) for example in test]
        distinct = list(dict.fromkeys(inputs))

        def forward(batch: list[Ids]) -> dict[Ids, torch.Tensor]:
            return dict(zip(batch, self.logits(batch).softmax(dim=-1).cpu(), strict=True))

        scored: dict[Ids, torch.Tensor] = {}
        for part in in_batches(distinct, forward, self.setup, "test"):
            scored |= part
        probabilities = torch.stack([scored[ids] for ids in inputs]).double()
        if not probabilities.isfinite().all():
            raise self._diverged("its predictions are")
        self._verify_padding(distinct, scored, forward)
        return [
            {
                "row": example["row"],
                "label": example["label"],
                "prediction": self.classes[own.index(max(own))],
                "probability": max(own),
                "label_probability": own[self.classes.index(example["label"])],
            }
            for example, own in zip(test, probabilities.tolist(), strict=True)
        ]

    def _verify_padding(self, inputs: list[Ids], scored: Any, forward: Any) -> None:
        """A head that reads a padding position gives plausible, wrong predictions."""
        shortest = min(inputs, key=len)
        with torch.inference_mode(), self.setup.autocast():
            alone = forward([shortest])[shortest]
            padded = forward([shortest, max(inputs, key=len)])[shortest]
        worst = max((alone - other).abs().max() for other in (padded, scored[shortest]))
        if worst > (0.1 if self.setup.reduced_precision else 1e-3):
            raise RunError(
                f"{self.setup.label} predicts differently alone and in a padded batch. Its config "
                "and tokenizer may disagree on the padding token."
            )

    def _diverged(self, what: str) -> RunError:
        return RunError(
            f"{self.setup.label} has diverged: {what} NaN. The earlier epochs are kept. Lower "
            '"learning_rate", or set "clip_norm".'
        )


class RowsInUse(nn.Module):
    """Only the embedding rows that the study's tokens reach.

    Without weight decay Adam never moves the others, and in a multilingual model they are half
    of all the parameters that each step would sweep and each state would store.
    """

    def __init__(self, embedding: nn.Embedding, rows: torch.Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(embedding.weight.detach()[rows])
        self.lookup = torch.full((embedding.num_embeddings,), len(rows), device=rows.device)
        self.lookup[rows] = torch.arange(len(rows), device=rows.device)
        frozen = embedding.padding_idx
        self.padding_idx = int(self.lookup[frozen]) if frozen in rows.tolist() else None

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return nn.functional.embedding(self.lookup[ids], self.weight, self.padding_idx)


class Trainer(Classifier):
    def __init__(self, setup: Setup, settings: Json, examples: Sequence[Json], seed: int) -> None:
        super().__init__(setup, settings["classes"], seed)
        self.settings = settings
        train = [example for example in examples if example["side"] == "train"]
        self._inputs = [tuple(example["ids"]) for example in train]
        self._labels = torch.tensor([self.classes.index(example["label"]) for example in train])
        self._rows: dict[str, torch.Tensor] = {}
        embedding = self.network.get_input_embeddings()
        if not settings["weight_decay"] and type(embedding) is nn.Embedding:
            used = {setup.model["pad_id"], *(i for example in examples for i in example["ids"])}
            self._rows[EMBEDDING_ROWS] = rows = setup.to_device(torch.tensor(sorted(used)))
            self.network.set_input_embeddings(RowsInUse(embedding, rows))
        self._parameters = dict(self.network.named_parameters())
        matrices = [p for p in self._parameters.values() if p.ndim > 1]
        vectors = [p for p in self._parameters.values() if p.ndim <= 1]
        self.optimiser = torch.optim.AdamW(
            [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}],
            lr=settings["learning_rate"],
            eps=settings["adam_epsilon"],
            weight_decay=settings["weight_decay"],
            fused=True,
        )
        torch.manual_seed(seed)  # the order and the dropout do not depend on how loading went

    def train_epoch(self, epoch: int) -> float:
        """Train epoch number `epoch`, from 1, and return its mean loss per sentence."""
        self.network.train()
        batches = torch.randperm(len(self._inputs)).split(self.settings["batch_size"])
        progress = Progress(f"{self.setup.label} epoch {epoch}", len(batches), "steps")
        tell(f"  {self.setup.label} epoch {epoch}: {len(batches):,} steps on {self.setup.device}")
        total = torch.zeros((), device=self.setup.device)
        for number, batch in enumerate(batches, 1):
            step = (epoch - 1) * len(batches) + number - 1
            total += self.step(batch, self._learning_rate(step, len(batches))) * len(batch)
            due = number % STEPS_BETWEEN_LOSS_CHECKS == 0 or number == len(batches)
            if due and not math.isfinite(total.item()):
                raise self._diverged(f"in epoch {epoch} its loss is")
            progress.advance()
        return total.item() / len(self._inputs)

    def step(self, batch: torch.Tensor, learning_rate: float) -> torch.Tensor:
        with self.setup.autocast():
            logits = self.logits([self._inputs[index] for index in batch.tolist()])
        labels = self.setup.to_device(self._labels[batch])
        loss = nn.functional.cross_entropy(logits, labels)
        loss.backward()
        if self.settings["clip_norm"]:
            parameters = self._parameters.values()
            nn.utils.clip_grad_norm_(parameters, self.settings["clip_norm"], foreach=True)
        for group in self.optimiser.param_groups:
            group["lr"] = learning_rate
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.detach()

    def _learning_rate(self, step: int, steps_per_epoch: int) -> float:
        """The schedule is a function of the step, so it has no state to save."""
        peak, warmup = self.settings["learning_rate"], self.settings["warmup_steps"]
        last = steps_per_epoch * self.settings["epochs"]
        if step < warmup:
            return peak * (step / warmup)
        linear = self.settings["schedule"] == "linear"
        return peak * ((last - step) / (last - warmup)) if linear else peak

    def save(self, weights: PathLike, optimiser: PathLike) -> None:
        save_tensors(self._parameters | self._rows, weights)
        state = {
            f"{moment}/{name}": tensor
            for name, parameter in self._parameters.items()
            for moment, tensor in self.optimiser.state.get(parameter, {}).items()
        }
        for kind, generator in self._generators().items():
            state[f"random/{kind}"] = generator.get_rng_state()
        save_tensors(state, optimiser)

    def restore(self, weights: PathLike, optimiser: PathLike) -> None:
        trained = load_tensors(weights)
        with torch.no_grad():
            for name, parameter in self._parameters.items():
                parameter.copy_(trained[name])
        generators = self._generators()
        for key, tensor in load_tensors(optimiser).items():
            moment, name = key.split("/", 1)
            if moment != "random":
                own = tensor.to(self.setup.device, copy=True)
                self.optimiser.state[self._parameters[name]][moment] = own
            elif name in generators:
                generators[name].set_rng_state(tensor.clone())

    def _generators(self) -> dict[str, Any]:
        kind = self.setup.device.type
        return {"cpu": torch} | ({} if kind == "cpu" else {kind: getattr(torch, kind)})
