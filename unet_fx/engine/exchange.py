"""The entry points for a network outside the engine, which replaces only a frame's middle step.

The same samples go through two streams' states. `analyse_batch` takes them first, and leaves each frame's
spectrum in a batch. The caller adds the network's results, and `run_batch` then does what `run` does.
Transforming twice costs under a microsecond a frame, and lets a network take many frames at once.
"""

from typing import Any

from unet_fx.engine.complexes import Complex
from unet_fx.engine.controls import forget_powers
from unet_fx.engine.features import POWER_FLOOR, extract_features
from unet_fx.engine.gains import LEAST_GAIN, extend_to_upper_band
from unet_fx.engine.layout import (
    LANES,
    NETWORK_WINDOW,
    ORDINARY,
    PADDED_BINS,
    RESTARTED,
    SILENT,
    WINDOW_SECONDS,
)
from unet_fx.engine.level import skip_silent_frame
from unet_fx.engine.lift import BAND_HZ, follow_lift
from unet_fx.engine.powers import raise_to_power
from unet_fx.engine.processor import finish_frame, run_with, take_in
from unet_fx.engine.stft import analyse
from unet_fx.engine.vectors import (
    F32,
    Pointer,
    Record,
    Value,
    Variable,
    constant,
    interleave,
    jit,
    kernel,
    steps,
)
from unet_fx.network import MASK_RANGE

# Within these, whatever the network gives, no later sum of squares overflows.
MAX_RESULT, MAX_GAIN = 1e15, 1e4
GAIN_POWER_FLOOR = 1e-36
BAND_START, BAND_STOP = (round(hz * WINDOW_SECONDS) for hz in BAND_HZ)

_follow_lift = jit(follow_lift)


def analyse_batch(batch: Any, stream: Any, inputs: Any, count: int) -> int:
    """Returns how many frames the samples complete. The batch must have room for them."""
    batch.next, first_frame, done = 0, stream.frame, 0
    while done < count:
        taken = min(stream.hop - stream.filled, count - done)
        take_in(stream, inputs, done, taken)
        done += taken
        stream.filled = (stream.filled + taken) % stream.hop
        if not stream.filled:
            for index in range(stream.channel_count):
                _describe_frame(batch, stream, index)
            finish_frame(stream)
    batch.next = 0
    frames: int = stream.frame - first_frame
    return frames


@jit
def _next_frame(batch: Any) -> Any:
    place = batch.next
    batch.next = place + 1
    return batch.frames[place % batch.capacity]  # It stays in bounds even if threads share a stream.


@jit
def _describe_frame(batch: Any, stream: Any, index: int) -> None:
    channel, frame = stream.channels[index], _next_frame(batch)
    analyse(stream, channel)
    slot = channel.slots[stream.frame % (stream.window // stream.hop // 2)]
    if channel.silent:
        skip_silent_frame(slot)
        frame.event = SILENT
    else:
        frame.event = RESTARTED if extract_features(stream, channel.spectrum, slot) else ORDINARY
        power = _band_power(stream, channel.spectrum)
        lift = _follow_lift(batch.channel_lifts[index], power, stream.hop_seconds) if batch.lifts else 1.0
        _hand_over(channel.spectrum, lift * NETWORK_WINDOW / stream.window, frame.spectrum)


@jit
def _band_power(stream: Any, spectrum: Any) -> float:
    total = 0.0
    for n in range(BAND_START, BAND_STOP):
        total += spectrum.re[n] ** 2 + spectrum.im[n] ** 2
    power: float = total * (2 / stream.window) ** 2
    return power


@jit
def _take_gains(batch: Any, stream: Any, channel: Any) -> None:
    frame = _next_frame(batch)
    if frame.event == SILENT:
        return
    if frame.event == RESTARTED:
        forget_powers(channel)
    batch.unusable += int(_drop_unusable(frame.result))
    if not batch.gives_gains:
        _divide(frame.result, frame.spectrum)
    _split_gains(frame.result, channel.gain, stream.scratch)
    if batch.power_law and batch.power_law != stream.power_law:
        _change_power_law(stream.scratch, batch.power_law, stream.power_law)
    _join_gains(channel.gain, stream.scratch)
    extend_to_upper_band(stream, channel.gain)


run_batch = run_with(_take_gains)


@kernel
def _hand_over(spectrum: Record, scale: Value, pairs: Pointer) -> None:
    for n in steps(PADDED_BINS, LANES):
        _store_pairs(pairs, n, Complex.load(spectrum, n).scaled(scale))


@kernel
def _drop_unusable(result: Pointer) -> Value:
    """Zero what is NaN or absurdly large, and count it."""
    count = Variable(constant(0, F32, LANES))
    for n in steps(2 * PADDED_BINS, LANES):
        values = result.load(n, LANES)
        usable = abs(values) <= MAX_RESULT
        result.store(n, values.where(usable, 0))
        count.value += constant(0, F32, LANES).where(usable, 1)
    return count.value.sum()


@kernel
def _divide(result: Pointer, spectrum: Pointer) -> None:
    for n in steps(PADDED_BINS, LANES):
        noisy = _load_pairs(spectrum, n)
        inverse = noisy.conjugate().scaled(1 / noisy.power(POWER_FLOOR))
        _store_pairs(result, n, _load_pairs(result, n) * inverse)


@kernel
def _split_gains(pairs: Pointer, directions: Record, magnitudes: Pointer) -> None:
    for n in steps(PADDED_BINS, LANES):
        given = _load_pairs(pairs, n)
        gain = Complex(given.re.clamp(-MAX_GAIN, MAX_GAIN), given.im.clamp(-MAX_GAIN, MAX_GAIN))
        size = gain.power(GAIN_POWER_FLOOR).sqrt()
        magnitudes.store(n, size)
        gain.scaled(1 / size).store(directions, n)


@kernel
def _change_power_law(magnitudes: Pointer, own: Value, wanted: Value) -> None:
    raise_to_power(magnitudes, PADDED_BINS, own)
    for n in steps(PADDED_BINS, LANES):
        magnitudes.store(n, magnitudes.load(n, LANES).at_least(MASK_RANGE[0]))
    raise_to_power(magnitudes, PADDED_BINS, 1 / wanted)


@kernel
def _join_gains(directions: Record, magnitudes: Pointer) -> None:
    for n in steps(PADDED_BINS, LANES):
        size = magnitudes.load(n, LANES).clamp(LEAST_GAIN, MAX_GAIN)
        Complex.load(directions, n).scaled(size).store(directions, n)


def _load_pairs(pairs: Pointer, first_bin: Value) -> Complex:
    values = pairs.load(2 * first_bin, 2 * LANES)
    return Complex(values[0::2], values[1::2])


def _store_pairs(pairs: Pointer, first_bin: Value, bins: Complex) -> None:
    pairs.store(2 * first_bin, interleave(bins.re, bins.im))
