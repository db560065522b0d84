"""Denoising of arrays: block by block with `DenoiseStream`, or whole with `denoise`."""

from typing import Unpack

import numpy as np

from unet_fx.contract import (
    FLOAT32,
    Audio,
    Samples,
    Stream,
    aligned,
    as_float32,
    check_array,
    joined,
    pieces,
    warn_of_invalid_samples,
)
from unet_fx.engine.layout import MAX_CHANNELS
from unet_fx.errors import AudioError, brief
from unet_fx.models.lookup import load_model
from unet_fx.settings import SPECS, LiveKeywords, SettingKeywords, Settings

# Long arrays go through the engine in pieces that stay in the cache, and that Ctrl-C can come between.
PIECE_SAMPLES = 1 << 15


class DenoiseStream(Stream):
    """Denoises a signal that arrives in blocks. `settings` are the fields of `Settings`.

    Example:
        >>> stream = DenoiseStream(48_000, channels=2, latency_ms=8)
        >>> for block in blocks:
        ...     play(stream.process(block))
        >>> play(stream.flush())
    """

    def __init__(self, sample_rate: float, channels: int = 1, **settings: Unpack[SettingKeywords]) -> None:
        super().__init__(sample_rate, channels)
        self._settings = Settings.from_keywords(settings)
        self._model = load_model(self._settings)
        self._controls = np.fromiter(self._settings.controls().values(), np.float64)
        # The engine works in place on this buffer; taking each block's address costs more than a copy.
        self._buffer = np.empty((self._channels, PIECE_SAMPLES), np.float32)
        self._view: Samples = self._buffer[0, :0] if channels == 1 else self._buffer[:, :0]
        self.reset()

    @property
    def settings(self) -> Settings:
        return self._settings

    def update(self, **changes: Unpack[LiveKeywords]) -> None:
        """Glide to new settings over 32 ms. `model` and `latency_ms` cannot change."""
        settings = self._settings.updated(changes)
        self._model.info.check(settings)
        self._settings = settings
        self._controls[:] = list(self._settings.controls().values())

    def reset(self) -> None:
        self._processor = processor = self._model.start(self._sample_rate, self._buffer, self._controls)
        self._latency_samples, self._run = processor.latency_samples, processor.run

    def __repr__(self) -> str:
        layout = f"{self._sample_rate!r}, channels={self._channels}"
        return f"DenoiseStream({layout}, {self._settings.as_arguments()})"

    def _process(self, block: Audio) -> Samples:
        # Live blocks are mostly like the one before, which needs no second check.
        if not (type(block) is np.ndarray and block.dtype is FLOAT32 and block.shape == self._view.shape):
            self._accept(block)
            if block.shape[-1] > PIECE_SAMPLES:
                return joined(
                    map(self._process, pieces(block, PIECE_SAMPLES)), np.empty(block.shape, np.float32)
                )
            self._view = self._buffer[0 if block.ndim == 1 else slice(None), : block.shape[-1]]
            block = as_float32(block)
        view = self._view
        view[...] = block
        self._invalid_samples += self._run(view.shape[-1])
        return view.copy()


def denoise(
    audio: Audio, sample_rate: float, *, axis: int = -1, **settings: Unpack[SettingKeywords]
) -> Samples:
    """Denoise a whole recording into a float32 array of the same shape, with no lag.

    Args:
        audio: Floats, 1-D or (channels, samples).
        sample_rate: From 8,000 to 192,000 Hz.
        axis: The axis of time. Pass 0 for soundfile's (samples, channels).
        settings: The fields of `Settings`.

    Example:
        >>> clean = denoise(noisy, 48_000, model="munet-large", nal_db=24)
    """
    check_array(audio)
    if not (isinstance(axis, int | np.integer) and -audio.ndim <= axis < audio.ndim):
        raise AudioError(
            f"axis must name the axis of time in an array of shape {audio.shape}, not be {brief(axis)}"
        )
    output = np.empty(audio.shape, np.float32)
    planar_input, planar_output = (np.atleast_2d(array.swapaxes(axis, -1)) for array in (audio, output))
    if not 1 <= len(planar_input) <= MAX_CHANNELS:
        fits_transposed = planar_input.shape[1] <= MAX_CHANNELS
        hint = f"pass axis={1 - axis % 2}" if fits_transposed else "axis names the axis of time"
        raise AudioError(
            f"shape {audio.shape} means {len(planar_input)} channels, not 1 to {MAX_CHANNELS}; {hint}"
        )
    if settings.keys() - SPECS.keys():
        Settings.from_keywords(settings)  # Refuses it now, or `channels=2` would collide below.
    stream = DenoiseStream(sample_rate, len(planar_input), **settings)
    joined(aligned(stream, pieces(planar_input, PIECE_SAMPLES)), planar_output)
    if stream.invalid_samples:
        warn_of_invalid_samples(stream.invalid_samples)
    return output
