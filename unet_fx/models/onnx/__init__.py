"""Streaming ONNX models, between the engine's analysis and its synthesis. `docs/onnx.md` has the contract."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unet_fx.models.base import ModelInfo
from unet_fx.models.onnx.caller import Caller
from unet_fx.models.onnx.network import OnnxNetwork, noise
from unet_fx.models.onnx.processor import OnnxProcessor
from unet_fx.models.runtime import runtime_errors


@dataclass(frozen=True)
class OnnxModel:
    network: OnnxNetwork

    @property
    def info(self) -> ModelInfo:
        return self.network.metadata.info

    def start(
        self, rate_hz: float, buffer: NDArray[np.float32], controls: NDArray[np.float64]
    ) -> OnnxProcessor:
        return OnnxProcessor(self.network, rate_hz, buffer, controls)

    def exercise(self, frame_counts: Iterable[int]) -> None:
        caller = Caller(self.network)
        for frames in frame_counts:
            frames = min(frames, self.network.most_frames)
            with runtime_errors(f"it fails to run on a call of {frames} frames"):
                caller.many(noise(frames))
            with runtime_errors("it fails to run"):
                caller.one(noise(1).data.cast("B"))


def load_model(contents: bytes) -> OnnxModel:
    return OnnxModel(OnnxNetwork(contents))
