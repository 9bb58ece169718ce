"""Ways to run a model on a batch. All give the same numbers, and none reads from the device."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from headwise.models import batches
from headwise.models.batches import Ids
from headwise.models.families import FAMILIES
from headwise.models.loading import Setup
from headwise.models.matmul import MATMULS, Matmul
from headwise.models.packing import Packing, find_nodes

# The logits of a whole vocabulary would not stay in a CPU's cache.
TOKENS_PER_BLOCK = 2048


class TokenLogits(NamedTuple):
    rows: np.ndarray
    """The row of the logits for each place that was asked for."""
    blocks: Iterable[Tensor]
    """Row × token, in float32, for consecutive stretches of the vocabulary."""


class Network:
    """Any architecture, through its own forward pass on a padded batch."""

    layout = "padded"

    def __init__(self, model: Any, setup: Setup) -> None:
        self.model, self.setup = model, setup

    def batches(self, inputs: Sequence[Ids]) -> list[list[Ids]]:
        return batches.length_sorted(inputs, batches.token_budget(self.setup), padding_share=0.02)

    def attention(self, batch: Sequence[Ids]) -> Iterable[Tensor]:
        """Return each layer's attention, as input × head × query × key."""
        output = self.model(**batches.pad(batch, self.setup), output_attentions=True)
        return getattr(output, "attentions", None) or ()

    def class_logits(self, batch: Sequence[Ids]) -> Tensor:
        return self.model(**batches.pad(batch, self.setup)).logits.float()

    def token_logits(self, batch: Sequence[Ids], places: np.ndarray) -> TokenLogits:
        """`places` lists (input, position) pairs."""
        inputs, positions = self.setup.to_device(places).T
        narrowed = False

        def keep_places(_module: Any, _inputs: Any, output: Any) -> None:
            nonlocal narrowed
            # A masked model is asked for one place in each input, and its output layer is dear.
            if not self.setup.model["causal"] and hasattr(output, "last_hidden_state"):
                output.last_hidden_state = output.last_hidden_state[inputs, positions][:, None]
                narrowed = True

        with self.model.base_model.register_forward_hook(keep_places):
            logits = self.model(**batches.pad(batch, self.setup)).logits
        rows = np.arange(len(places)) if narrowed else places[:, 0] * logits.shape[1] + places[:, 1]
        return TokenLogits(rows, [logits.flatten(0, 1).float()])


class TreeNetwork(Network):
    """Scores each distinct prefix once, as one sequence in which a token sees its ancestors."""

    layout = "prefix tree"
    # These take positions and a mask as given, and use no window or distance bias of their own.
    MODEL_TYPES = ("gpt_neox", "llama")

    def batches(self, inputs: Sequence[Ids]) -> list[list[Ids]]:
        # Attention is quadratic in a tree's size, so a tree stays small.
        return batches.prefix_sorted(inputs, min(2048, batches.token_budget(self.setup) * 2 // 5))

    def token_logits(self, batch: Sequence[Ids], places: np.ndarray) -> TokenLogits:
        nodes, send = find_nodes(batch, share_prefixes=True), self.setup.to_device
        mask = np.full((len(nodes.tokens),) * 2, -np.inf, dtype=np.float32)
        for node, (number, position) in enumerate(zip(nodes.inputs, nodes.positions, strict=True)):
            mask[node, nodes.slots[number, : position + 1]] = 0
        logits = self.model(
            input_ids=send(nodes.tokens[None]),
            position_ids=send(nodes.positions[None]),
            attention_mask=send(mask[None, None]),
        ).logits
        return TokenLogits(nodes.slots[places[:, 0], places[:, 1]], [logits[0].float()])


class PackedNetwork(Network):
    """Skips padding, repeats of a prefix, and what nothing reads in the last layer."""

    layout = "packed"

    def __init__(self, model: Any, setup: Setup) -> None:
        super().__init__(model, setup)
        self._family = FAMILIES[model.config.model_type](model)
        self.output_matmul: Matmul = MATMULS["default"]

    def batches(self, inputs: Sequence[Ids]) -> list[list[Ids]]:
        budget = batches.token_budget(self.setup)
        if self._family.causal:
            return batches.prefix_sorted(inputs, budget)
        return batches.length_sorted(inputs, budget, padding_share=0.5)

    def attention(self, batch: Sequence[Ids]) -> Iterator[Tensor]:
        packing, family = self._pack(batch), self._family
        states = family.embed(packing.tokens, packing.positions)
        for layer in family.layers:
            own = family.project(layer, states)
            weights = packing.weights(own.queries, own.keys, own.scaling)
            yield weights
            if layer is not family.layers[-1]:
                states = family.finish(layer, packing.mix(weights, own.values()), states)

    def class_logits(self, batch: Sequence[Ids]) -> Tensor:
        """A causal model's head reads the last token, and an encoder's the first."""
        packing = self._pack(batch)
        read = [len(ids) - 1 if self._family.causal else 0 for ids in batch]
        nodes = packing.nodes.slots[np.arange(len(batch)), read]
        return self._family.class_logits(self._last_states(packing, nodes)).float()

    def token_logits(self, batch: Sequence[Ids], places: np.ndarray) -> TokenLogits:
        packing = self._pack(batch)
        nodes, rows = packing.nodes.at(places)
        states = self._family.before_output_layer(self._last_states(packing, nodes))
        return TokenLogits(rows, self._output_blocks(states.float()))

    def _pack(self, batch: Sequence[Ids]) -> Packing:
        causal, heads = self._family.causal, self.model.config.num_attention_heads
        # In training, each sentence has its own dropout.
        return Packing(batch, self.setup, heads, causal, causal and not self.model.training)

    def _last_states(self, packing: Packing, nodes: np.ndarray) -> Tensor:
        family, read = self._family, self.setup.to_device(nodes)
        states = family.embed(packing.tokens, packing.positions)
        for layer in family.layers:
            own = family.project(layer, states)
            weights = own.dropout(packing.weights(own.queries, own.keys, own.scaling))
            mixed = packing.mix(weights, own.values())
            if layer is family.layers[-1]:
                mixed, states = mixed.index_select(0, read), states.index_select(0, read)
            states = family.finish(layer, mixed, states)
        return states

    def _output_blocks(self, states: Tensor) -> Iterator[Tensor]:
        output = self.model.get_output_embeddings()
        for start in range(0, len(output.weight), TOKENS_PER_BLOCK):
            own = slice(start, start + TOKENS_PER_BLOCK)
            bias = None if output.bias is None else output.bias[own]
            # Always in float32: gpt2's logits are near −100, where bfloat16 moves in halves.
            with self.setup.full_precision():
                block = self.output_matmul(states, output.weight[own], bias)
            yield block
