"""Record what passes through each layer's attention, or change it."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from headwise.models.packed_attention import Tap
from headwise.models.packing import Packing


@dataclass
class Recording(Tap):
    """An untouched pass. Each list has an entry per layer."""

    packing: Packing
    keeps_weights: bool = False
    states_of: list[list[Tensor]] = field(default_factory=list)
    """Queries, keys and values, as 1 × node × head × feature."""
    outputs: list[Tensor] = field(default_factory=list)
    """Node × head × feature."""
    weights: list[Tensor] = field(default_factory=list)

    def states(self, layer: int, parts: list[Tensor]) -> list[Tensor]:
        self.states_of.append(parts)
        return parts

    def output(self, layer: int, output: Tensor, weights: Tensor, value: Tensor) -> Tensor:
        self.outputs.append(self.packing.collect(output)[0])
        self.weights += [weights] * self.keeps_weights
        return output


@dataclass
class Changing(Tap):
    """A pass over copies of some inputs, in each of which other heads are changed."""

    kind: str
    recorded: Recording
    heads: Tensor
    """Layer × row × head: whether it is changed."""
    layers: set[int]
    at: Tensor
    """Row × position: whether it is changed."""
    other: Tensor
    """Row × position: whether it is a blocked key, or else its source's node or position."""
    sources: Tensor
    """Each row's source, among the recorded inputs."""
    means: list[Tensor]

    def states(self, layer: int, parts: list[Tensor]) -> list[Tensor]:
        """The tokens that no change reaches keep their recorded states."""
        pairs = zip(parts, self.recorded.states_of[layer], strict=True)
        return [torch.cat([own, kept.to(own.dtype)], dim=1) for own, kept in pairs]

    def mask(self, layer: int, mask: Tensor) -> Tensor:
        if self.kind != "knockout" or layer not in self.layers:
            return mask
        pairs = self.at[:, :, None] & (self.other[:, None, :] > 0)
        blocked = self.heads[layer][:, :, None, None] & pairs[:, None]
        return torch.where(blocked.to(mask.device), torch.finfo(mask.dtype).min, mask)

    def output(self, layer: int, output: Tensor, weights: Tensor, value: Tensor) -> Tensor:
        """`output` is row × position × head × feature."""
        if self.kind == "knockout" or layer not in self.layers:
            return output
        changed = (self.at[:, :, None] & self.heads[layer][:, None, :])[..., None]
        new = self._replacement(layer, output, value)
        return torch.where(changed.to(output.device), new.to(output), output)

    def _replacement(self, layer: int, output: Tensor, value: Tensor) -> Tensor:
        if self.kind in ("zero", "mean"):
            return self.means[layer] if self.means else output.new_zeros(())
        if self.kind == "output":
            return self.recorded.outputs[layer][self.other.to(output.device)]
        width = output.shape[1]
        weights = self.recorded.weights[layer][self.sources.to(output.device), :, :width, :width]
        shared = value.repeat_interleave(output.shape[2] // value.shape[1], dim=1)
        return (weights.to(shared.dtype) @ shared).transpose(1, 2)
