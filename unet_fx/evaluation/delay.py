"""Finds how late another program's output is."""

import numpy as np
from numpy.typing import NDArray

from unet_fx.contract import Samples
from unet_fx.evaluation.metrics import RATE_HZ
from unet_fx.evaluation.sound import with_same_channels

MAX_DELAY_S = 2

_BLOCK_SAMPLES = 16 * RATE_HZ
_MOST_BLOCKS = 16  # From all over a long file, whose start may be music or silence.
# Nearly flat: a vowel's pitch and a room's hum then make no rival peaks, and empty bands stay empty.
_WHITENING = 0.8
_LEAST_PEAK = 25  # Times the correlation's RMS. Unrelated speech seldom passes 16; a true match passes 40.


def find_delay(reference: Samples, output: Samples, rate_hz: int) -> int | None:
    """How late `output` is, in samples at `rate_hz`, or None if the two have no waveform in common.

    Both are (channels, samples) at 16 kHz. The answer is finer than that, because a third of a sample's
    error would cost several dB of SI-SDR.
    """
    reference, output = with_same_channels(reference, output)
    length = max(reference.shape[1], output.shape[1])
    longest_lag = min(MAX_DELAY_S * RATE_HZ, length)
    size = _quick_fft_size(min(length, _BLOCK_SAMPLES) + longest_lag)
    starts = range(0, length, max(_BLOCK_SAMPLES, length // _MOST_BLOCKS))
    cross = np.zeros(size // 2 + 1, np.complex128)
    for start in starts:
        early, late = (
            np.fft.rfft(audio[:, start : start + _BLOCK_SAMPLES].astype(np.float64), size)
            for audio in (reference, output)
        )
        cross += (late * early.conj()).sum(axis=0)
    cross *= (cross.real**2 + cross.imag**2 + np.finfo(float).tiny) ** (-_WHITENING / 2)

    lags = np.arange(-longest_lag, longest_lag + 1)
    correlation = abs(np.fft.irfft(cross)[lags])  # A program may turn the polarity over.
    if not correlation.max() > _LEAST_PEAK * np.sqrt(np.mean(correlation**2)):
        return None
    lag = int(lags[correlation.argmax()])
    return lag if rate_hz == RATE_HZ else _refined(lag, cross, rate_hz / RATE_HZ)


def _quick_fft_size(samples: int) -> int:
    """The least power of two, or three quarters of one, that is more than `samples`."""
    quarter = 1 << max(samples.bit_length() - 2, 1)
    return (samples // quarter + 1) * quarter


def _refined(lag: int, cross: NDArray[np.complex128], ratio: float) -> int:
    """The peak within a sample of `lag`, at `ratio` times the rate."""
    candidates = range(round((lag - 1) * ratio), round((lag + 1) * ratio) + 1)
    turns = 1j * np.linspace(0, np.pi / ratio, len(cross))
    shifted, step = cross * np.exp(turns * candidates[0]), np.exp(turns)
    peaks = []
    for _ in candidates:
        peaks.append(abs(shifted.real.sum()))
        shifted *= step
    return candidates[np.argmax(peaks)]
