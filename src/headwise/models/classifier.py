"""A pretrained model under a new classifier head, and its predictions."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from headwise.models.batches import run_batches
from headwise.models.loading import Setup
from headwise.models.opening import open_network
from headwise.models.spec import Example, Ids, Numbers, Prediction
from headwise.problems import RunError


class Classifier:
    """The head is random, and follows the seed."""

    def __init__(self, setup: Setup, classes: Sequence[str], seed: int) -> None:
        self.setup, self.classes = setup, list(classes)
        torch.manual_seed(seed)
        self.network = open_network(
            setup,
            "classifier",
            id2label=dict(enumerate(classes)),
            label2id={name: number for number, name in enumerate(classes)},
            pad_token_id=setup.model.pad_id,
        )
        self.model = self.network.model
        # A checkpoint may bring a head from another task.
        body = set(self.model.base_model.modules())
        spread = getattr(self.model.config, "initializer_range", 0.02)
        for module in self.model.modules():
            if isinstance(module, nn.Linear) and module not in body:
                nn.init.normal_(module.weight, std=spread)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        """Return each test row's prediction, its probability, and that of the true label."""
        self.model.eval()
        test = [example for example in examples if example.side == "test"]
        inputs = [tuple(example.ids) for example in test]
        distinct = list(dict.fromkeys(inputs))
        scored: dict[Ids, Numbers] = {}
        batches = self.network.batches(distinct)
        for batch, (found,) in run_batches(batches, self._probabilities, self.setup, "test"):
            scored.update(zip(batch, found, strict=True))
        probabilities = np.stack([scored[ids] for ids in inputs])
        if not np.isfinite(probabilities).all():
            raise self._diverged("its predictions are")
        self._verify_padding(scored)
        return [
            Prediction(
                row=example.row,
                label=example.label,
                prediction=self.classes[own.index(max(own))],
                probability=max(own),
                label_probability=own[self.classes.index(example.label)],
            )
            for example, own in zip(test, probabilities.tolist(), strict=True)
        ]

    def _probabilities(self, batch: list[Ids]) -> list[torch.Tensor]:
        return [self.network.class_logits(batch).softmax(dim=-1)]

    def _verify_padding(self, scored: dict[Ids, Numbers]) -> None:
        """A head that reads a padding position gives plausible, wrong predictions."""
        shortest, longest = min(scored, key=len), max(scored, key=len)
        with torch.inference_mode(), self.setup.autocast():
            alone, padded = (
                self._probabilities(batch)[0][0].cpu().numpy()
                for batch in ([shortest], [shortest, longest])
            )
        worst = max(np.abs(alone - other).max() for other in (padded, scored[shortest]))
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
