"""Start a pass at a later layer, from the states that an earlier pass gave it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn


class LayerStack:
    """Where the layers cannot be found, or pass on more than their states, it is empty."""

    def __init__(self, model: nn.Module, count: int) -> None:
        lists = (own for own in model.modules() if isinstance(own, nn.ModuleList))
        stacks = [own for own in lists if len(own) == count]
        stacks.sort(key=lambda own: sum(p.numel() for p in own.parameters()))
        self.layers: list[nn.Module] = list(stacks[-1]) if stacks else []
        self._inputs: dict[int, Tensor] = {}
        self._extras: dict[int, tuple[None, ...] | None] = {}

    @contextmanager
    def recording(self) -> Iterator[None]:
        def before(number: int, _layer: nn.Module, given: tuple[Any, ...], named: Any) -> None:
            self._inputs[number] = (given[0] if given else named["hidden_states"]).clone()

        def after(number: int, _layer: nn.Module, _given: object, output: object) -> None:
            self._extras[number] = (
                (None,) * (len(output) - 1) if isinstance(output, tuple) else None
            )

        with ExitStack() as hooks:
            for number, layer in enumerate(self.layers):
                hooks.enter_context(
                    layer.register_forward_pre_hook(partial(before, number), with_kwargs=True)
                )
                hooks.enter_context(layer.register_forward_hook(partial(after, number)))
            yield

    @contextmanager
    def starting_at(self, first: int, nodes: Tensor) -> Iterator[None]:
        """`nodes` are those of the recorded pass that this one's tokens start as."""

        def skip(number: int, states: Tensor, *_: object, **_named: object) -> object:
            extras = self._extras[number]
            return states if extras is None else (states, *extras)

        with ExitStack() as undo:
            if first:
                recorded = self._inputs[first]
                states = recorded.index_select(1, nodes.to(recorded.device))
            for number, layer in enumerate(self.layers[:first]):
                undo.callback(setattr, layer, "forward", layer.forward)
                layer.forward = partial(skip, number, states)
            yield
