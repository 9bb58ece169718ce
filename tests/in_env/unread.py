"""Run on torch's meta device, whose tensors have no values: whatever would wait for a GPU fails."""

from unittest.mock import patch

import torch
from forward import make_setup

from headwise.models import batches, classifier
from headwise.models.attention import region_attention
from headwise.models.loading import load_model
from headwise.models.networks import PackedNetwork
from headwise.models.surprisal import token_surprisal
from headwise.models.training import Trainer

INPUTS = [[first, *range(10, 14 + first % 3)] for first in range(20, 30)]


def _network(setup, purpose, **options):
    setup.device = torch.device("meta")
    return PackedNetwork(load_model(setup, purpose, **options), setup)


def batches_before_the_first_read(model, method):
    network = _network(make_setup(model), "base" if method == "attention" else "language_model")
    requests = [
        {"key": "k", "ids": ids, "source": [2], "target": [1], "method": method}
        | {"words": [0] + [-1] * (len(ids) - 1)}
        for ids in INPUTS
    ]
    started = []
    network.model.get_input_embeddings().register_forward_hook(lambda *_: started.append(1))
    with patch.dict(batches.TOKENS_PER_BATCH, meta=1):
        try:
            if method == "attention":
                list(region_attention(network, requests))
            else:
                token_surprisal(network, requests, 5, [7, 8])
        except (NotImplementedError, RuntimeError) as error:
            return len(started), str(error)


def steps_before_the_first_read(model, settings):
    examples = [{"ids": ids, "side": "train", "label": settings["classes"][0]} for ids in INPUTS]
    with patch.object(classifier, "open_network", _network):
        trainer = Trainer(make_setup(model), settings | {"batch_size": 1}, examples, 1)
    trainer.optimiser = torch.optim.SGD(trainer.model.parameters())  # meta has no fused AdamW
    steps = []
    trainer.optimiser.register_step_post_hook(lambda *_: steps.append(1))
    try:
        trainer.train_epoch(1)
    except (NotImplementedError, RuntimeError) as error:
        return len(steps), str(error)
