"""`Graph`: a preset, running."""

import math
import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from unet_fx.contract import FLOAT32, Audio, Samples, Stream, as_float32, joined, pieces, zero_invalid
from unet_fx.engine.layout import MAX_SAMPLE
from unet_fx.errors import SettingError, brief
from unet_fx.graph.bypass import Bypassable, Stretch
from unet_fx.graph.fifo import Carry
from unet_fx.graph.nodes import (
    Chain,
    DenoiserNode,
    EffectNode,
    Node,
    ParallelNode,
    Place,
    PluginNode,
    describe,
    located,
    walk,
    with_node,
)
from unet_fx.graph.preset import Preset, PresetLike, resolve_preset
from unet_fx.graph.runners import Denoising, NodeRunner, Parallel, Runner, Series, WholeBlocks
from unet_fx.settings import LATENCIES_MS
from unet_fx.stream import DenoiseStream

PIECE_SAMPLES = 1 << 16  # Long blocks pass in pieces, so that each node's copy stays small.
# The thread that makes third-party plugins, where that must not be the one that builds the graph.
PLUGIN_MAKER: ContextVar[Executor | None] = ContextVar("plugin maker", default=None)


class Graph(Stream):
    """Runs a preset on a signal that arrives in blocks, with the same contract as `DenoiseStream`.

    Args:
        preset: A `Preset`, a name or a path.
        threads: How many may share a Denoiser's unlinked channels, in long blocks.
        keep: (start, end) stretches in seconds that the Denoisers leave as they are.

    Example:
        >>> graph = Graph("podcast", 48_000, channels=2)
        >>> out = graph.process(block)
        >>> graph.update(0, cutoff_frequency_hz=120)
    """

    def __init__(
        self,
        preset: PresetLike,
        sample_rate: float,
        channels: int = 1,
        *,
        threads: int = 1,
        keep: Iterable[Stretch] = (),
    ) -> None:
        super().__init__(sample_rate, channels)
        if not (isinstance(threads, int) and threads >= 1):
            raise SettingError(f"threads must be a whole number from 1, not {brief(threads)}")
        self._preset, self._threads = resolve_preset(preset, {}), threads
        self._keep = [_checked_stretch(stretch) for stretch in keep]
        enabled = [node for _, node in walk(self._preset.chain, only_enabled=True)]
        self._only_denoisers = all(isinstance(node, DenoiserNode) for node in enabled)
        self._block_samples = _block_samples(enabled, sample_rate, self._channels)
        self._nodes: dict[Place, Bypassable] = {}
        self._streams: list[DenoiseStream] = []
        self._invalid_at_ends = 0
        self._shape: tuple[int, ...] | None = None
        self._root = self._series(self._preset.chain, (), whole_blocks=False)
        self._latency_samples = self._root.latency
        self._late = Carry(self._channels, self._latency_samples)
        self._updating = threading.Lock()

    @property
    def preset(self) -> Preset:
        """What is running, with all updates so far."""
        return self._preset

    def update(self, node: int | Place | None = None, /, **changes: Any) -> None:
        """Change a node's parameters while running, or bypass it with `enabled=False`.

        `node` is an index into the chain, or (index, branch, index, ...) inside a parallel node. With
        none, the changes go to every Denoiser.
        """
        with self._updating:
            nodes = dict(walk(self._preset.chain))
            if node is None:
                places = [place for place in self._nodes if isinstance(nodes[place], DenoiserNode)]
            else:
                places = [place for place in nodes if place in (node, (node,))]
            if not places:
                raise SettingError(
                    f"the graph has no {'Denoiser' if node is None else f'node {brief(node)}'}"
                )
            for place in places:
                changed = self._update_node(place, nodes[place], changes)
                self._preset = replace(self._preset, chain=with_node(self._preset.chain, place, changed))

    def keep(self, stretches: Iterable[Stretch]) -> None:
        """Replace the stretches to keep, which count from the signal's first sample."""
        self._keep = [_checked_stretch(stretch) for stretch in stretches]
        for node in self._nodes.values():
            if isinstance(node.runner, Denoising):
                node.keep(self._keep)

    def reset(self) -> None:
        self._root.reset()
        self._late = Carry(self._channels, self._latency_samples)

    def __repr__(self) -> str:
        return f"Graph({self._preset.name!r}, {self._sample_rate!r}, channels={self._channels})"

    def _update_node(self, place: Place, node: Node, changes: Mapping[str, Any]) -> Node:
        parameters = dict(changes)
        enabled = parameters.pop("enabled", node.enabled)
        if not isinstance(enabled, bool):
            raise SettingError(f"enabled must be True or False, not {brief(enabled)}")
        if place not in self._nodes:
            raise SettingError(
                f"{describe(place)} was disabled when the graph was built, so it is not running"
            )
        if parameters:
            node = self._nodes[place].runner.update(node, parameters)
        if enabled == node.enabled:
            return node
        self._nodes[place].enable(enabled)
        return replace(node, enabled=enabled)

    def _process(self, block: Audio) -> Samples:
        # Live blocks are mostly like the one before, which needs no second check.
        if not (type(block) is np.ndarray and block.dtype is FLOAT32 and block.shape == self._shape):
            self._accept(block)
            if block.shape[-1] > PIECE_SAMPLES:
                return joined(
                    map(self._process, pieces(block, PIECE_SAMPLES)), np.empty(block.shape, np.float32)
                )
            self._shape, block = block.shape, as_float32(block)
        planar = (block[None] if block.ndim == 1 else block).copy()
        output = self._root.push(self._valid(planar))
        if self._only_denoisers:
            self._invalid_samples = self._invalid_at_ends
        else:  # An effect can blow up, and a Denoiser after it would hide that.
            output = self._valid(output)
            self._invalid_samples = self._invalid_at_ends
            for stream in self._streams:
                self._invalid_samples += stream.invalid_samples
        output = self._late.put_and_take(output, planar.shape[1])
        return output[0] if block.ndim == 1 else output

    def _valid(self, samples: Samples) -> Samples:
        """One NaN would stay in a filter for ever."""
        if np.vdot(samples, samples) < MAX_SAMPLE**2:  # The quickest proof that there is none.
            return samples
        samples, invalid = zero_invalid(samples)
        self._invalid_at_ends += invalid
        return samples

    def _series(self, chain: Chain, within: Place, whole_blocks: bool) -> Series:
        runners: list[Runner] = []
        for index, node in enumerate(chain):
            if node.enabled:
                place = (*within, index)
                if isinstance(node, EffectNode | PluginNode) and not whole_blocks:
                    runners.append(WholeBlocks(self._block_samples, self._channels))
                runner, whole_blocks = self._runner(node, place, whole_blocks)
                keep = self._keep if isinstance(node, DenoiserNode) else ()
                self._nodes[place] = Bypassable(runner, self._sample_rate, self._channels, keep)
                runners.append(self._nodes[place])
        return Series(runners)

    def _runner(self, node: Node, place: Place, whole_blocks: bool) -> tuple[NodeRunner, bool]:
        """Also whether its output comes in whole blocks, so that the next node need not wait for one."""
        if isinstance(node, ParallelNode):
            branches = [
                self._series(branch, (*place, n), whole_blocks) for n, branch in enumerate(node.branches)
            ]
            parallel = Parallel(branches, self._channels)
            return parallel, whole_blocks and not parallel.latency
        if isinstance(node, DenoiserNode):
            denoising = Denoising(node, self._sample_rate, self._channels, self._threads)
            self._streams += denoising.streams
            return denoising, False

        from unet_fx.graph.hosting import HostedEffect, HostedPlugin

        layout = self._sample_rate, self._channels, self._block_samples
        with located(place):
            host: Any = HostedEffect if isinstance(node, EffectNode) else HostedPlugin
            make = partial(host, node, *layout)
            thread = PLUGIN_MAKER.get() if host is HostedPlugin else None
            hosted = thread.submit(make).result() if thread else make()
        return hosted, not hosted.latency


def _block_samples(nodes: list[Node], sample_rate: float, channels: int) -> int:
    """A power of two, near a quarter of the quickest Denoiser's latency.

    It exceeds the channel count, since pedalboard takes an array's shorter axis for its channels.
    """
    latencies_ms = [node.settings.latency_ms for node in nodes if isinstance(node, DenoiserNode)]
    quarter = sample_rate * min(latencies_ms, default=max(LATENCIES_MS)) / 4000
    return 1 << max(math.floor(math.log2(quarter)), max(channels, 2).bit_length())


def _checked_stretch(stretch: Any) -> Stretch:
    match stretch:
        case (Real() as start_s, Real() as end_s) if 0 <= float(start_s) < float(end_s):
            return float(start_s), float(end_s)
    raise SettingError(f"a stretch to keep must be (start, end) in seconds, not {brief(stretch)}")
