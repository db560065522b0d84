"""Crossfades a node's output with its input, aligned: for bypass, and for stretches to keep."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from unet_fx.contract import Samples
from unet_fx.graph.fifo import Fifo
from unet_fx.graph.runners import NodeRunner

FADE_SECONDS = 0.02

Stretch = tuple[float, float]  # Its start and end, in seconds.


class Bypassable:
    """A bypassed node goes on running, so the delay stays the same and it comes back settled."""

    _position: int

    def __init__(
        self, runner: NodeRunner, sample_rate: float, channels: int, keep: Sequence[Stretch] = ()
    ) -> None:
        self.runner, self.latency = runner, runner.latency
        self._rate, self._channels, self._fade_samples = sample_rate, channels, FADE_SECONDS * sample_rate
        self.keep(keep)
        self._enabled = True
        self._start()

    def keep(self, stretches: Sequence[Stretch]) -> None:
        self._kept = [(start_s * self._rate, end_s * self._rate) for start_s, end_s in stretches]

    def enable(self, enabled: bool) -> None:
        position = self._position
        # A signal's first sample needs no fade.
        share = float(self._switched(np.array(position))) if position else float(enabled)
        self._enabled, self._switch = enabled, (position, share, 1.0 if enabled else -1.0)
        self._wet_from = position + (1 - share) * self._fade_samples if enabled else math.inf

    def push(self, block: Samples) -> Samples:
        wet = self.runner.push(block)
        start, count = self._position, wet.shape[1]
        self._position = stop = start + count
        near = self._kept and self._kept_near(start, stop)
        if near or start < self._wet_from:
            self._dry.put(block)
            return self._mixed(wet, np.arange(start, stop), near)
        if self.latency:
            self._dry.put(block)
            self._dry.drop(count)
        return wet

    def reset(self) -> None:
        self.runner.reset()
        self._start()

    def _start(self) -> None:
        self._dry, self._position = Fifo(self._channels), 0
        self.enable(self._enabled)

    def _switched(self, positions: NDArray[np.int64]) -> NDArray[np.float64]:
        since, share, direction = self._switch
        return np.clip(share + direction * (positions - since) / self._fade_samples, 0, 1)

    def _kept_near(self, start: int, stop: int) -> list[Stretch]:
        fade = self._fade_samples
        return [(first, last) for first, last in self._kept if first - fade < stop and start < last + fade]

    def _mixed(self, wet: Samples, positions: NDArray[np.int64], near: list[Stretch]) -> Samples:
        fade = self._fade_samples
        shares = self._switched(positions)
        for first, last in near:  # The fades lie outside a kept stretch, so all of it is untouched.
            shares = np.minimum(shares, np.maximum(first - positions, positions - last).clip(0) / fade)
        wet_shares = shares.astype(np.float32)
        return wet * wet_shares + self._dry.take(len(positions)) * (1 - wet_shares)
