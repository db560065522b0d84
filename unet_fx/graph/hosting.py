"""Runs pedalboard's effects and third-party plugins in a graph."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unet_fx.contract import Samples
from unet_fx.errors import PresetError, SettingError, one_line
from unet_fx.graph import effects, external
from unet_fx.graph.nodes import EffectNode, Node, PluginNode
from unet_fx.plugin import pedalboard

MAX_DELAY_SECONDS = 10
STEADY_SECONDS = 0.5  # Long enough for several frames of a codec, whose delay varies with them.


class _Hosted:
    """Takes whole blocks of one size only, since many plugins lose their state when a block grows.

    `plugins` take an equal share of the channels each.
    """

    _clear: bool

    def __init__(
        self, name: str, plugins: list[pedalboard.Plugin], rate: float, channels: int, block_samples: int
    ) -> None:
        self._name, self._plugins = name, plugins
        self._rate, self._channels, self._block_samples = rate, channels, block_samples
        self.latency = self._measure_delay()
        self.reset()

    def push(self, block: Samples) -> Samples:
        self._clear = self._clear or self._try_reset()
        if not self._clear:
            raise PresetError(
                f"{self._name} resets only on the thread that built the graph; call reset() there"
            )
        output = self._process(block)
        self._held_samples += (block.size - output.size) // self._channels
        if self._held_samples > self.latency:
            raise PresetError(f"{self._name} lengthened its delay while running; build the graph again")
        return output

    def reset(self) -> None:
        self._held_samples = 0
        self._clear = self._try_reset()

    def _try_reset(self) -> bool:
        """pedalboard resets some plugins by loading them again. A flush on another thread must still work."""
        try:
            for plugin in self._plugins:
                plugin.reset()
        except RuntimeError:
            return False
        return True

    def _process(self, block: Samples) -> Samples:
        try:
            if len(self._plugins) == 1:
                return self._through(self._plugins[0], block)
            shares = block.reshape(len(self._plugins), -1, block.shape[1])
            return np.concatenate(list(map(self._through, self._plugins, shares)))
        except (ValueError, RuntimeError) as error:
            raise PresetError(f"{self._name}: {one_line(error)}") from error

    def _through(self, plugin: pedalboard.Plugin, block: Samples) -> Samples:
        output: Samples = plugin.process(block, self._rate, self._block_samples, False)
        return output

    def _measure_delay(self) -> int:
        """The most that the plugin holds back. Built-in effects report none, though some have one."""
        silence, held, most = np.zeros((self._channels, self._block_samples), np.float32), 0, 0
        steady: list[int] = []
        while len(steady) < STEADY_SECONDS * self._rate / self._block_samples:
            returned = self._process(silence).shape[1]
            held += self._block_samples - returned
            if not held:
                return 0
            if held > MAX_DELAY_SECONDS * self._rate:
                raise PresetError(f"{self._name} cannot stream: it gave nothing for {MAX_DELAY_SECONDS} s")
            if steady or returned:
                steady.append(held)
            most = max(most, held)
        # A delay that varies may not have shown its peak yet.
        return most + (self._block_samples if max(steady) > min(steady) else 0)


class HostedEffect(_Hosted):
    def __init__(self, node: EffectNode, rate: float, channels: int, block_samples: int) -> None:
        effects.check_can_run(node.effect, node.parameters, rate, channels)
        plugins = [effects.make_effect(node.effect, node.parameters)]
        super().__init__(node.effect, plugins, rate, channels, block_samples)

    def update(self, node: EffectNode, changes: Mapping[str, Any]) -> Node:
        changed = replace(node, parameters={**node.parameters, **changes})
        effects.check_can_run(node.effect, changed.parameters, self._rate, self._channels)
        different = {
            name: value for name, value in changed.parameters.items() if value != node.parameters[name]
        }
        for name in different.keys() & effects.FIXED_WHILE_RUNNING:
            raise SettingError(f"{name} cannot change while running; build the graph again")
        for name, value in different.items():
            setattr(self._plugins[0], name, effects.for_pedalboard(node.effect, name, value))
        return changed


class HostedPlugin(_Hosted):
    """A mono plugin runs once for each channel, and a stereo one takes mono on both sides."""

    def __init__(self, node: PluginNode, rate: float, channels: int, block_samples: int) -> None:
        plugin = external.load_plugin(node)
        widths = (1, 2) if channels == 1 else (channels, 1)
        width = next((width for width in widths if _takes(plugin, width, rate, block_samples)), None)
        if width is None:
            raise PresetError(f"{node.plugin} does not take {channels} channels")
        self._doubled = width > channels
        plugins = [plugin, *(external.load_plugin(node) for _ in range(channels // width - 1))]
        super().__init__(node.plugin, plugins, rate, channels, block_samples)

    def update(self, node: PluginNode, changes: Mapping[str, Any]) -> Node:
        checked = replace(node, parameters=changes).parameters
        for plugin in self._plugins:
            external.set_parameters(plugin, checked)
        return replace(node, parameters={**node.parameters, **checked})

    def _through(self, plugin: pedalboard.Plugin, block: Samples) -> Samples:
        if not self._doubled:
            return super()._through(plugin, block)
        mono: Samples = super()._through(plugin, block.repeat(2, axis=0)).mean(axis=0, keepdims=True)
        return mono


def _takes(plugin: pedalboard.ExternalPlugin, channels: int, rate: float, block_samples: int) -> bool:
    try:
        plugin.process(np.zeros((channels, block_samples), np.float32), rate, block_samples, False)
    except ValueError:
        return False
    finally:
        plugin.reset()
    return True
