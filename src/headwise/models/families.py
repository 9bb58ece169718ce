"""How BERT's and GPT-2's own modules follow one another, so that they can run on packed tokens."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor


class Projections(NamedTuple):
    queries: Tensor
    keys: Tensor
    values: Callable[[], Tensor]
    """Not computed until asked for: the last layer's attention does without them."""
    scaling: float
    dropout: Any


class Bert:
    causal = False

    def __init__(self, model: Any) -> None:
        self.model, self.base = model, model.base_model
        self.layers = self.base.encoder.layer

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return self.base.embeddings(input_ids=tokens[None], position_ids=positions[None])[0]

    def project(self, layer: Any, states: Tensor) -> Projections:
        own = layer.attention.self
        return Projections(
            own.query(states), own.key(states), lambda: own.value(states), own.scaling, own.dropout
        )

    def finish(self, layer: Any, mixed: Tensor, states: Tensor) -> Tensor:
        states = layer.attention.output(mixed, states)
        inner = _activate(layer.intermediate.dense(states), layer.intermediate.intermediate_act_fn)
        return layer.output(inner, states)

    def class_logits(self, states: Tensor) -> Tensor:
        return self.model.classifier(self.model.dropout(self.base.pooler(states[:, None])))

    def before_output_layer(self, states: Tensor) -> Tensor:
        return self.model.cls.predictions.transform(states)


class Roberta(Bert):
    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return super().embed(tokens, positions + self.base.embeddings.padding_idx + 1)

    def class_logits(self, states: Tensor) -> Tensor:
        return self.model.classifier(states[:, None])

    def before_output_layer(self, states: Tensor) -> Tensor:
        head = self.model.lm_head
        return head.layer_norm(torch.nn.functional.gelu(head.dense(states)))


class Gpt2:
    causal = True

    def __init__(self, model: Any) -> None:
        self.model, self.base = model, model.base_model
        self.layers = self.base.h

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return self.base.drop(self.base.wte(tokens) + self.base.wpe(positions))

    def project(self, layer: Any, states: Tensor) -> Projections:
        own = layer.attn
        queries, keys, values = own.c_attn(layer.ln_1(states)).chunk(3, dim=-1)
        return Projections(queries, keys, lambda: values, own.scaling, own.attn_dropout)

    def finish(self, layer: Any, mixed: Tensor, states: Tensor) -> Tensor:
        states = states + layer.attn.resid_dropout(layer.attn.c_proj(mixed))
        inner = _activate(layer.mlp.c_fc(layer.ln_2(states)), layer.mlp.act)
        return states + layer.mlp.dropout(layer.mlp.c_proj(inner))

    def class_logits(self, states: Tensor) -> Tensor:
        return self.model.score(self.base.ln_f(states))

    def before_output_layer(self, states: Tensor) -> Tensor:
        return self.base.ln_f(states)


Family = Bert | Gpt2
FAMILIES: dict[str, type[Family]] = {
    "bert": Bert,
    "roberta": Roberta,
    "xlm-roberta": Roberta,
    "gpt2": Gpt2,
}
_GELUS = {"GELUActivation": "none", "NewGELUActivation": "tanh"}


def _activate(states: Tensor, activation: Any) -> Tensor:
    """These are a layer's widest states, and GPT-2's own GELU makes eight passes over them."""
    if not (form := _GELUS.get(type(activation).__name__)):
        return activation(states)
    gelu = torch.nn.functional.gelu if states.requires_grad else torch.ops.aten.gelu_
    return gelu(states, approximate=form)
