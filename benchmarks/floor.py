"""The time that the unavoidable matrix products take, at the best rate that a device shows."""

import torch
from timing import timed

from headwise.models.matmul import measure_speeds


class Floor:
    """Sampled between the timed rounds, since a shared machine's speed drifts."""

    def __init__(self, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
        self._device, self._dtype = device, dtype
        self._gigaflops = 0.0

    def sample(self) -> None:
        if self._device.type == "cpu" and self._dtype == torch.float32:
            rate = max(max(measure_speeds(rows, 3).values()) for rows in (512, 1024))
        else:
            size = 1024 if self._device.type == "cpu" else 8192
            matrix = torch.ones(size, size, device=self._device, dtype=self._dtype)
            best = min(timed(lambda: (matrix @ matrix)[0, 0].item()) for _ in range(5))
            rate = 2 * size**3 / best / 1e9
        self._gigaflops = max(self._gigaflops, rate)

    def seconds(self, flop: float) -> float:
        return flop / self._gigaflops / 1e9

    def __str__(self) -> str:
        return f"floor at {self._gigaflops:.0f} GFLOP/s"
