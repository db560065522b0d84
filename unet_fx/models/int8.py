"""The int8 μNet, which runs wholly inside the engine."""

import numpy as np
from numpy.typing import NDArray

from unet_fx.engine.layout import aligned_zeros
from unet_fx.engine.loader import bind, load_engine
from unet_fx.engine.packing import pack
from unet_fx.models.base import ModelInfo
from unet_fx.models.storage import parse_model


class Int8Model:
    def __init__(self, contents: bytes) -> None:
        model = parse_model(contents)
        self.packed = pack(model.network, model.weights, model.latency_ms)
        self.info = ModelInfo(
            description="An int8 μNet",
            parameters=model.network.parameters,
            macs_per_frame=model.network.macs_per_frame,
            latencies_ms=(model.latency_ms,),
            is_int8=True,
        )

    def start(
        self, rate_hz: float, buffer: NDArray[np.float32], controls: NDArray[np.float64]
    ) -> "Int8Processor":
        return Int8Processor(self.packed, rate_hz, buffer, controls)


class Int8Processor:
    def __init__(
        self,
        packed: NDArray[np.uint8],
        rate_hz: float,
        buffer: NDArray[np.float32],
        controls: NDArray[np.float64],
    ) -> None:
        engine, planes = load_engine(), np.array([row.ctypes.data for row in buffer], np.uintp)
        self.state = aligned_zeros(engine.size(packed.ctypes.data, rate_hz, len(buffer)))
        self.latency_samples = engine.init(packed.ctypes.data, self.state.ctypes.data, rate_hz, len(buffer))
        self.run = bind(engine.run, packed, self.state, controls, planes, planes)
