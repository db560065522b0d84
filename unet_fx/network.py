"""μNet's layers and number formats, as data. The quantiser and the engine read this description."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BINS = 257  # The network sees about 0 to 8 kHz at any sample rate.
MASK_BINS = 256
COMPRESSION = 0.3  # Features are magnitudes raised to this power.
LEVEL_SECONDS = 3.0  # The memory of the running level that they are divided by.
MASK_RANGE = 1e-4, 1.1  # Of the corrected mask's magnitude.

FEATURE_ROWS, FEATURE_CHANNELS, LOW_BANDS = 43, 8, 2
GRU_BANDS = 2  # One GRU serves the lower and the upper half of the spectrum.
MASK_BANDS, MASK_BAND_BINS = 4, 64
# The projection's overlapping slices of the GRU's state, for 64 hidden units.
SLICE_STARTS, SLICE_SPAN = (0, 24, 56, 88), 40

LINEAR_FRACTION_BITS = 11
UNIT_FRACTION_BITS = 15  # Gates, the mask and the GRU's state.
PHASE_FRACTION_BITS = 8  # Kept below an int8 step, so that the phase is rounded only once masked.


@dataclass(frozen=True)
class Format:
    """A tensor's integers: each is worth `step`, and lies from `low` to `high`."""

    step: float
    low: int
    high: int


FEATURE = Format(4 / 255, 0, 255)
RELU6 = Format(6 / 255, 0, 255)
SIGNED_UNIT = Format(1 / 127, -127, 127)
LINEAR = Format(2.0**-LINEAR_FRACTION_BITS, -32768, 32767)


@dataclass(frozen=True)
class Layer:
    """A convolution along frequency, zero-padded; with one tap, a matrix product for each row.

    Tensors are (rows, channels). A layer reads the tensor `source` and writes the tensor `name`.
    """

    name: str
    source: str
    rows: int
    inputs: int
    outputs: int
    input_format: Format
    output_format: Format
    taps: int = 1
    stride: int = 1

    @property
    def weight_shape(self) -> tuple[int, int, int]:
        return self.outputs, self.taps, self.inputs

    @property
    def macs(self) -> int:
        return self.rows * self.outputs * self.taps * self.inputs


class LayerWeights(NamedTuple):
    """A layer's output is `((weights · input + bias) * multiplier) >> shift`, clamped to its format.

    Every step fits in 32 bits. All but the weights hold one number for each output channel.
    """

    weights: NDArray[np.int8]
    bias: NDArray[np.int32]
    multiplier: NDArray[np.int32]
    shift: NDArray[np.int32]


@dataclass(frozen=True)
class Network:
    """The widths that set one μNet apart from another."""

    conv: int
    squeeze: int
    hidden: int
    refine: int

    @property
    def slice_starts(self) -> tuple[int, ...]:
        return tuple(start * self.hidden // 64 for start in SLICE_STARTS)

    @property
    def slice_span(self) -> int:
        return SLICE_SPAN * self.hidden // 64

    @property
    def parameters(self) -> int:
        return sum(math.prod(layer.weight_shape) + layer.outputs for layer in self.layers)

    @property
    def macs_per_frame(self) -> int:
        return sum(layer.macs for layer in self.layers)

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        """In running order. The engine makes the sources that are no layer's output."""
        conv, refine, gates, planes = self.conv, self.refine, 3 * self.hidden, 2 * MASK_BANDS
        return (
            Layer("enc.0", "features", FEATURE_ROWS, FEATURE_CHANNELS, conv, FEATURE, RELU6, taps=3),
            Layer("enc.1", "enc.0", 22, conv, conv, RELU6, RELU6, taps=3, stride=2),
            Layer("enc.2", "enc.1", 11, conv, conv, RELU6, RELU6, taps=3, stride=2),
            Layer("enc.3", "enc.2", 6, conv, conv, RELU6, RELU6, taps=3, stride=2),
            Layer("squeeze", "enc.3", 6, conv, self.squeeze, RELU6, RELU6),
            Layer("gru.input", "squeeze", GRU_BANDS, 3 * self.squeeze, gates, RELU6, LINEAR),
            Layer("gru.state", "state", GRU_BANDS, self.hidden, gates, SIGNED_UNIT, LINEAR),
            Layer("project", "slices", MASK_BANDS, self.slice_span, MASK_BAND_BINS, SIGNED_UNIT, LINEAR),
            Layer("refine.0", "masked_phase", MASK_BAND_BINS, planes, refine, SIGNED_UNIT, RELU6, taps=3),
            Layer("refine.1", "refine.0", MASK_BAND_BINS, refine, refine, RELU6, RELU6, taps=3),
            Layer("head", "refine.1", MASK_BAND_BINS, refine, planes, RELU6, LINEAR),
        )


NETWORKS = {
    "munet": Network(conv=32, squeeze=24, hidden=64, refine=32),
    "munet-large": Network(conv=64, squeeze=48, hidden=256, refine=32),
}
LAYER_NAMES = tuple(layer.name for layer in NETWORKS["munet"].layers)
# Each width of a network that the engine can run is a multiple of the first and at most the second.
WIDTH_STEPS = Network(conv=16, squeeze=8, hidden=64, refine=16)
WIDEST = Network(conv=128, squeeze=128, hidden=512, refine=128)
