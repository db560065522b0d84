"""The running form of a chain.

A runner's output has no lag: it holds samples back at first, until later input pushes them out. Each
node therefore sees the signal from its first sample, and gives what it would in a Pedalboard.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from unet_fx.contract import Aligned, Samples
from unet_fx.errors import SettingError
from unet_fx.graph.fifo import Carry, Fifo
from unet_fx.graph.nodes import DenoiserNode, Node, ParallelNode
from unet_fx.stream import DenoiseStream

LEAST_THREADED_SAMPLES = 4096  # Shorter blocks cost more to hand over than to denoise.


class Runner(Protocol):
    latency: int  # The most that it holds back.

    def push(self, block: Samples) -> Samples: ...
    def reset(self) -> None: ...


class NodeRunner(Runner, Protocol):
    def update(self, node: Any, changes: Mapping[str, Any]) -> Node:
        """Apply all of `changes` or none, and return `node` as it then is."""


class Series:
    def __init__(self, runners: Sequence[Runner]) -> None:
        self._runners = runners
        self.latency = sum(runner.latency for runner in runners)

    def push(self, block: Samples) -> Samples:
        for runner in self._runners:
            if block.size:
                block = runner.push(block)
        return block

    def reset(self) -> None:
        for runner in self._runners:
            runner.reset()


class WholeBlocks:
    """Goes before a hosted node whose input may have any length."""

    def __init__(self, block_samples: int, channels: int) -> None:
        self._block_samples, self._channels, self.latency = block_samples, channels, block_samples - 1
        self.reset()

    def push(self, block: Samples) -> Samples:
        count = self._waiting.count + block.shape[1]
        return self._waiting.put_and_take(block, count - count % self._block_samples)

    def reset(self) -> None:
        self._waiting = Carry(self._channels)


class Parallel:
    def __init__(self, branches: Sequence[Series], channels: int) -> None:
        self._branches, self._channels = branches, channels
        self._waiting = [Fifo(channels) for _ in branches]
        self.latency = max(branch.latency for branch in branches)

    def push(self, block: Samples) -> Samples:
        for branch, waiting in zip(self._branches, self._waiting, strict=True):
            waiting.put(branch.push(block))
        count = min(waiting.count for waiting in self._waiting)
        first, *rest = (waiting.take(count) for waiting in self._waiting)
        return sum(rest, first)

    def reset(self) -> None:
        self._waiting = [Fifo(self._channels) for _ in self._branches]
        for branch in self._branches:
            branch.reset()

    def update(self, node: ParallelNode, changes: Mapping[str, Any]) -> Node:
        raise SettingError(f"a parallel node has no {next(iter(changes))}; only `enabled` can change")


class Denoising:
    """One stream, or one for each thread's share of unlinked channels."""

    def __init__(self, node: DenoiserNode, sample_rate: float, channels: int, threads: int) -> None:
        groups = 1 if node.settings.link_channels else min(threads, channels)
        self._shares = [slice(*ends) for ends in pairwise(channels * n // groups for n in range(groups + 1))]
        self.streams = [
            DenoiseStream(sample_rate, share.stop - share.start, **vars(node.settings))
            for share in self._shares
        ]
        self._signals = [Aligned(stream) for stream in self.streams]
        self._pool = ThreadPoolExecutor(groups - 1) if groups > 1 else None
        self.latency = self.streams[0].latency_samples

    def push(self, block: Samples) -> Samples:
        if not self._pool:
            return self._signals[0].push(block)
        spread = self._pool.map if block.shape[1] >= LEAST_THREADED_SAMPLES else map
        first, *others = (block[share] for share in self._shares)
        rest = spread(Aligned.push, self._signals[1:], others)
        return np.concatenate([self._signals[0].push(first), *rest])

    def reset(self) -> None:
        for stream in self.streams:
            stream.reset()
        self._signals = [Aligned(stream) for stream in self.streams]

    def update(self, node: DenoiserNode, changes: Mapping[str, Any]) -> Node:
        settings = node.settings.updated(changes)
        if settings.link_channels and self._pool:
            raise SettingError(
                "channels that run on several threads cannot be linked; build the graph with threads=1"
            )
        for stream in self.streams:
            stream.update(**changes)
        return DenoiserNode(settings, node.enabled)
