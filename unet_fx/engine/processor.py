"""The engine's three entry points. `docs/engine.md` gives them as C declarations."""

import math
from collections.abc import Callable
from typing import Any

from unet_fx.engine.controls import follow_controls, forget_powers, limit_attenuation
from unet_fx.engine.features import extract_features
from unet_fx.engine.gains import shape_gains
from unet_fx.engine.inference import infer
from unet_fx.engine.layout import (
    CHANNEL,
    LANES,
    LEAST_SAMPLE,
    MAX_CHANNELS,
    MAX_RATE_HZ,
    MAX_SAMPLE,
    MIN_RATE_HZ,
    STREAM,
)
from unet_fx.engine.level import skip_silent_frame
from unet_fx.engine.linking import link_gains
from unet_fx.engine.pause import follow_pause
from unet_fx.engine.stft import analyse, plan_transform, synthesise
from unet_fx.engine.vectors import I32, Pointer, Record, Value, Variable, constant, jit, kernel, spans, steps
from unet_fx.network import LEVEL_SECONDS

CHANNEL_BYTES = CHANNEL.itemsize
SHARED_BYTES = STREAM.itemsize - MAX_CHANNELS * CHANNEL_BYTES


def size(model: Any, rate_hz: float, channels: int) -> int:
    """The bytes of state that a stream needs, or 0 if the rate or channel count is out of range."""
    if MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ and 1 <= channels <= MAX_CHANNELS:
        return SHARED_BYTES + channels * CHANNEL_BYTES
    return 0


def init(model: Any, stream: Any, rate_hz: float, channels: int) -> int:
    """Prepare `size` zeroed bytes for a new signal, and return the latency in samples."""
    plan_transform(stream, rate_hz, model.hops_per_window)
    stream.channel_count = channels
    stream.level_decay = math.exp(-stream.window / 2 / rate_hz / LEVEL_SECONDS)
    stream.hop_seconds = stream.hop / rate_hz
    hop: int = stream.hop
    return 2 * hop - 1


def run_with(estimate_gains: Callable[..., None]) -> Callable[..., int]:
    """An entry point whose frames have `estimate_gains(model, stream, channel)` as their middle step."""

    @jit
    def process_frame(model: Any, stream: Any, controls: Any) -> None:
        follow_controls(stream, controls)
        for index in range(stream.channel_count):
            channel = stream.channels[index]
            analyse(stream, channel)
            estimate_gains(model, stream, channel)
        _apply_gains(stream)
        finish_frame(stream)

    def run(model: Any, stream: Any, controls: Any, inputs: Any, outputs: Any, count: int) -> int:
        """Denoise `count` samples of each channel, in place if need be. Returns how many were invalid."""
        hop, done, invalid = stream.hop, 0, 0
        while done < count:
            filled = stream.filled
            taken = min(hop - filled, count - done)
            completes_hop = filled + taken == hop
            invalid += take_in(stream, inputs, done, taken)
            # A hop's first output leaves with the last input of that hop, hence one sample less of latency.
            for index in range(stream.channel_count):
                _copy(stream.channels[index].ready, filled + 1, outputs[index], done, taken)
            done += taken
            if completes_hop:
                process_frame(model, stream, controls)
                for index in range(stream.channel_count):
                    outputs[index][done - 1] = stream.channels[index].ready[0]
            stream.filled = 0 if completes_hop else filled + taken
        return invalid

    return run


@jit
def take_in(stream: Any, inputs: Any, start: int, count: int) -> int:
    """Add samples to the hop under way, and count the invalid ones."""
    invalid, offset = 0, stream.window - stream.hop + stream.filled
    for index in range(stream.channel_count):
        invalid += int(_copy_valid(inputs[index], start, stream.channels[index].history, offset, count))
    return invalid


@jit
def finish_frame(stream: Any) -> None:
    for index in range(stream.channel_count):
        _forget_oldest_hop(stream, stream.channels[index])
    stream.frame += 1


@jit
def _apply_gains(stream: Any) -> None:
    if stream.link:
        link_gains(stream)
    for index in range(stream.channel_count):
        synthesise(stream, stream.channels[index])
    limit_attenuation(stream)


@jit
def _estimate_gains(model: Any, stream: Any, channel: Any) -> None:
    slot = channel.slots[stream.frame % (model.hops_per_window // 2)]
    if channel.silent:
        skip_silent_frame(slot)
    else:
        if extract_features(stream, channel.spectrum, slot):
            forget_powers(channel)
        follow_pause(slot, channel.pause_seconds)
        infer(model, stream.tensors, slot.gru_state)
        shape_gains(stream, channel.gain)


run = run_with(_estimate_gains)


@kernel
def _copy_valid(source: Pointer, start: Value, target: Pointer, offset: Value, count: Value) -> Value:
    """Copy samples, with zeros for the invalid ones, and count those."""
    invalid = {lanes: Variable(constant(0, I32, lanes)) for lanes in (LANES, 1)}
    for n, lanes in spans(count, LANES):
        samples = source.load(start + n, lanes)
        valid = abs(samples) <= MAX_SAMPLE
        target.store(offset + n, samples.where(valid & (abs(samples) > LEAST_SAMPLE), 0))
        invalid[lanes].value += constant(0, I32, lanes).where(valid, 1)
    return invalid[LANES].value.sum() + invalid[1].value


@kernel
def _copy(source: Pointer, start: Value, target: Pointer, offset: Value, count: Value) -> None:
    for n, lanes in spans(count, LANES):
        target.store(offset + n, source.load(start + n, lanes))


@kernel
def _forget_oldest_hop(stream: Record, channel: Record) -> None:
    hop = stream.hop
    for n in steps(stream.window - hop, LANES):
        channel.history.store(n, channel.history.load(hop + n, LANES))
