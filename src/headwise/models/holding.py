"""Hold a model's weights in bfloat16, and widen each layer's to float32 only while it runs.

The arithmetic is then what `precision` says, and a checkpoint that was saved in bfloat16 loses
nothing.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn


def widen_while_running(model: nn.Module) -> None:
    model.requires_grad_(False)  # autocast would keep a copy of every weight
    for module in model.modules():
        for name, buffer in module.named_buffers(recurse=False):
            if buffer.dtype == torch.bfloat16:
                setattr(module, name, buffer.float())
    for unit in _units(model):
        if type(unit) is nn.Embedding:
            unit.register_forward_hook(lambda _module, _ids, rows: rows.float())
        else:
            _widen(unit)


def _units(module: nn.Module) -> Iterator[nn.Module]:
    """Whole layers, since a layer's code may use its parts' weights without calling them."""
    if not any(module.children()):
        yield module
        return
    for parameter in module.parameters(recurse=False):
        parameter.data = parameter.data.float()
    for child in module.children():
        yield from child if isinstance(child, nn.ModuleList) else _units(child)


def _widen(unit: nn.Module) -> None:
    held = [(own, name, p) for own in unit.modules() for name, p in own._parameters.items()]

    def widen(_module: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        for owner, name, parameter in held:
            if parameter is not None:
                owner._parameters[name] = nn.Parameter(parameter.float(), requires_grad=False)
        return tuple(own.float() if _is_narrow(own) else own for own in arguments)

    def restore(*_: object) -> None:
        for owner, name, parameter in held:
            owner._parameters[name] = parameter

    if held:
        unit.register_forward_pre_hook(widen)
        unit.register_forward_hook(restore, always_call=True)


def _is_narrow(value: object) -> bool:
    return isinstance(value, Tensor) and value.dtype == torch.bfloat16
