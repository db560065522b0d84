"""The graphs for one file after another. Building one can take longer than denoising a clip."""

from collections.abc import Sequence

from unet_fx.files.cores import usable_cores
from unet_fx.files.keep import Stretch
from unet_fx.graph import Graph, Preset
from unet_fx.graph.nodes import PluginNode, walk


class Graphs:
    """Lends a preset's graphs, each as good as new. For one thread."""

    def __init__(self, preset: Preset, threads: int | None) -> None:
        self._preset = preset
        self.threads = usable_cores() if threads is None else threads
        # A third party's plugin may keep one file's sound through a reset, and leak it into the next.
        nodes = walk(preset.chain, only_enabled=True)
        self._may_reuse = not any(isinstance(node, PluginNode) for _, node in nodes)
        self._spare: Graph | None = None

    def take(self, sample_rate: int, channels: int, keep: Sequence[Stretch]) -> Graph:
        graph, self._spare = self._spare, None
        if graph is None or (graph.sample_rate, graph.channels) != (sample_rate, channels):
            return Graph(self._preset, sample_rate, channels, threads=self.threads, keep=keep)
        graph.reset()
        graph.keep(keep)
        return graph

    def give_back(self, graph: Graph) -> None:
        if self._may_reuse and not graph.invalid_samples:  # That count outlasts a reset.
            self._spare = graph
