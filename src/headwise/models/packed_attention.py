"""The attention function that transformers calls while a model runs on packed tokens.

It spreads the tokens out by input, has the architecture's own eager attention work on them, and
packs the result again. So every layer, mask, window and soft cap is the model's own, and this is
the one place where each head's scores, weights and output can be read or changed.
"""

import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from headwise.models.dropout import dropout as drop
from headwise.models.packing import Packing

IMPLEMENTATION = "headwise"

AttentionReader = Callable[[Tensor], None]
"""Is shown each layer's attention in turn, as input × head × query × key."""


class NothingLeftToRead(Exception):
    """Ends a pass that was made for its attention alone."""


class Tap:
    """Is handed each layer's parts in turn, and returns them as they are to be used."""

    def states(self, layer: int, parts: list[Tensor]) -> list[Tensor]:
        """The queries, keys and values, as 1 × node × head × feature."""
        return parts

    def mask(self, layer: int, mask: Tensor) -> Tensor:
        return mask

    def output(self, layer: int, output: Tensor, weights: Tensor, value: Tensor) -> Tensor:
        return output


@dataclass
class Pass:
    packing: Packing
    layers_left: int
    readers: Sequence[AttentionReader]
    read: Tensor | None
    """The nodes whose last states are wanted, if any are."""
    tap: Tap
    layer: int


current: ContextVar[Pass | None] = ContextVar("current", default=None)


def _running() -> Pass:
    if (running := current.get()) is None:
        raise RuntimeError("packed attention was called outside a packed pass")
    return running


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor,
    dropout: float = 0.0,
    **options: Any,
) -> tuple[Tensor, None]:
    """The states come as 1 × head × node × feature, and go back as 1 × node × head × feature."""
    running = _running()
    tap, layer = running.tap, running.layer
    parts = tap.states(layer, [part.transpose(1, 2) for part in (query, key, value)])
    query, key, value = (running.packing.spread(part).transpose(1, 2) for part in parts)
    own = sys.modules[type(module).__module__].eager_attention_forward
    mask = tap.mask(layer, attention_mask)
    output, weights = own(module, query, key, value, mask, dropout=0.0, **options)
    if dropout and module.training:
        shared = value.repeat_interleave(query.shape[1] // value.shape[1], dim=1)
        output = (drop(weights, dropout).to(value.dtype) @ shared).transpose(1, 2)
    output = tap.output(layer, output, weights, value)
    for read in running.readers:
        read(weights.to(running.packing.real.device))
    running.layers_left -= 1
    running.layer += 1
    if not running.layers_left and running.read is None:
        raise NothingLeftToRead
    return running.packing.collect(output), None


def _mask(**asked: Any) -> Tensor:
    """Return the mask that the model asks for, but over the inputs instead of the nodes."""
    real = _running().packing.real
    inputs, width = real.shape
    asked.update(batch_size=inputs, q_length=width, kv_length=width, attention_mask=real)
    asked.update(allow_is_bidirectional_skip=False)  # deciding that would read from the device
    return eager_mask(**asked)


AttentionInterface.register(IMPLEMENTATION, _attend)
AttentionMaskInterface.register(IMPLEMENTATION, _mask)
