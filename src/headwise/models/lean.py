"""Skip the matrix products whose results nothing reads.

Linear layers are nine tenths of the work, and treat each token alone. So they need not see
padding, and the last layer's later ones need only the tokens that are read out of the model.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

from headwise.models.batches import pad
from headwise.models.loading import Setup
from headwise.models.matmul import MATMULS, fastest_matmul

_BERT = "encoder.layer.{last}.", ("attention.output.dense", "intermediate.dense", "output.dense")
# For the architectures that are tested: the last layer, and its linear layers after the attention.
_AFTER_LAST_ATTENTION = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "gpt2": ("h.{last}.", ("attn.c_proj", "mlp.c_fc", "mlp.c_proj")),
}


class LeanNetwork:
    """Runs a network on batches of token ids. Other architectures, and GPUs, run as they are."""

    def __init__(self, network: Any, setup: Setup) -> None:
        self.network, self._setup = network, setup
        self._shape: tuple[int, ...] = ()
        self._rows: dict[bool, torch.Tensor | None] = {}
        known = _AFTER_LAST_ATTENTION.get(network.config.model_type)
        if setup.device.type != "cpu" or not known or setup.model["trust_remote_code"]:
            return
        setup.notes["matmul"] = "default" if setup.reduced_precision else fastest_matmul()
        self._matmul = MATMULS[setup.notes["matmul"]]
        prefix = known[0].format(last=network.config.num_hidden_layers - 1)
        final = {network.base_model.get_submodule(prefix + name) for name in known[1]}
        for module in network.modules():
            if type(module) in (torch.nn.Linear, Conv1D):
                module.forward = partial(self._linear, module, module in final)

    def __call__(
        self, batch: Sequence[Sequence[int]], read: Sequence[tuple[int, int]] | None, **options: Any
    ) -> Any:
        """`read` lists the (input, position) pairs whose last hidden state is used; None is all."""
        inputs = pad(batch, self._setup)
        self._shape = tuple(inputs["input_ids"].shape)
        width = self._shape[1]
        real = [n * width + i for n, ids in enumerate(batch) for i in range(len(ids))]
        final = real if read is None else sorted({n * width + i for n, i in read})
        # Picking rows has a cost of its own, which a little padding does not repay.
        self._rows = {
            is_final: torch.tensor(rows, dtype=torch.long)
            if len(rows) < 0.95 * len(batch) * width
            else None
            for is_final, rows in ((False, real), (True, final))
        }
        try:
            return self.network(**inputs, **options)
        finally:
            self._shape = ()

    def _linear(self, module: Any, is_final: bool, states: torch.Tensor) -> torch.Tensor:
        weight = module.weight.T if type(module) is Conv1D else module.weight
        flat = states.reshape(-1, states.shape[-1])
        rows = self._rows[is_final] if tuple(states.shape[:-1]) == self._shape else None
        if rows is None:
            result = self._matmul(flat, weight, module.bias)
        elif not len(rows):
            result = flat.new_zeros(len(flat), len(weight))
        else:
            own = self._matmul(flat.index_select(0, rows), weight, module.bias)
            result = own.new_zeros(len(flat), len(weight)).index_copy_(0, rows, own)
        return result.view(*states.shape[:-1], -1)
