"""DeepFilterNet 2 and 3 (Schröter et al., 2022 and 2023), run from their published ONNX archives."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from unet_fx.models.base import ModelInfo
from unet_fx.models.deepfilternet.archive import parse_archive
from unet_fx.models.deepfilternet.network import Network
from unet_fx.models.deepfilternet.processor import Processor


class DeepFilterNet:
    def __init__(self, contents: bytes) -> None:
        config, graphs = parse_archive(contents)
        self._network = Network(config, graphs)
        delay_ms = 1000 * (2 + config.lookahead) * config.hop / config.rate_hz
        self.info = ModelInfo(
            description=f"DeepFilterNet{config.version}, with a delay of {delay_ms:.0f} ms",
            parameters=self._network.parameters,
            frames_per_second=config.rate_hz / config.hop,
            fixed_settings=frozenset({"power_law"}),
        )

    def start(self, rate_hz: float, buffer: NDArray[np.float32], controls: NDArray[np.float64]) -> Processor:
        return Processor(self._network, rate_hz, buffer, controls)

    def exercise(self, frame_counts: Iterable[int]) -> None:
        state = self._network.new_state()
        for frames in frame_counts:
            self._network.run(state, *self._network.noise(frames))


def load_model(contents: bytes) -> DeepFilterNet:
    return DeepFilterNet(contents)
