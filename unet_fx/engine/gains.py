"""From the network's mask and correction to a complex gain for each bin."""

from typing import Any

from unet_fx.engine.complexes import Complex, fill_with_real
from unet_fx.engine.layout import LANES, WIDE_LANES
from unet_fx.engine.powers import raise_to_power
from unet_fx.engine.vectors import F32, Record, Value, jit, kernel, steps
from unet_fx.network import BINS, LINEAR, MASK_BINS, MASK_RANGE, UNIT_FRACTION_BITS

LEAST_GAIN = 1e-9  # Keeps products clear of denormals.
UPPER_BAND_GUIDE = 192, 250  # The bins whose mean gain serves all those above the network's.


@jit
def shape_gains(stream: Any, gain: Any) -> None:
    _expand_mask(stream, gain)
    gain.re[MASK_BINS], gain.im[MASK_BINS] = gain.re[MASK_BINS - 1], gain.im[MASK_BINS - 1]
    extend_to_upper_band(stream, gain)


@jit
def extend_to_upper_band(stream: Any, gain: Any) -> None:
    """The scratch must hold the gains' magnitudes."""
    if stream.window // 2 >= BINS:
        fill_with_real(gain, BINS, stream.window // 2 + 1, min(1.0, _guide_gain(stream)))


@kernel
def _expand_mask(stream: Record, gain: Record) -> None:
    """The corrected mask raised to the power law. Leaves the gains' magnitudes in the scratch."""
    tensors, magnitudes = stream.tensors, stream.scratch
    for n in steps(MASK_BINS, WIDE_LANES):
        re, im = (
            tensors.correction.load(n + part, WIDE_LANES).to(F32) * LINEAR.step for part in (0, MASK_BINS)
        )
        correction = Complex(re + 1, im)
        size = correction.power(1e-8).sqrt()
        mask = tensors.mask.load(n, WIDE_LANES).to(F32) * 2.0**-UNIT_FRACTION_BITS
        magnitudes.store(n, (mask * size).clamp(*MASK_RANGE))
        correction.scaled(1 / size).store(gain, n)
    raise_to_power(magnitudes, MASK_BINS, 1 / stream.power_law)
    for n in steps(MASK_BINS, LANES):
        Complex.load(gain, n).scaled(magnitudes.load(n, LANES).at_least(LEAST_GAIN)).store(gain, n)


@kernel
def _guide_gain(stream: Record) -> Value:
    start, stop = UPPER_BAND_GUIDE
    whole = stop - (stop - start) % LANES
    first, *rest = (stream.scratch.load(n, LANES) for n in range(start, whole, LANES))
    total: Value = sum(map(stream.scratch.load, range(whole, stop)), sum(rest, first).sum())
    return total / (stop - start)
