"""What denoising did to a recording's level: over all, and in stretches that it took for noise."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unet_fx.contract import Audio
from unet_fx.files.keep import Stretch

_WINDOW_S = 0.5
_SILENCE_POWER = 1e-20
_MIN_SOUND_POWER = 1e-10
_MAX_POWER = 1e12  # Only invalid samples give more.

# Tried on speech with 8 s pauses, holding music or only the recording's own noise.
_MIN_GONE_S = 3
_LOWERED_DB = 5  # Speech is lowered by less.
_GONE_DB = 15
_UNDER_SPEECH_DB = 15  # Anything quieter is not loud.
_OVER_NOISE_DB = 4.5
# With no speech to compare with: this loud, and not as steady as a fan or a hum.
_LOUD_DBFS = -40.0
_UNSTEADY_DB = 0.5

Powers = NDArray[np.float64]


class Meter:
    """A signal's power in each half second."""

    def __init__(self, sample_rate: int) -> None:
        self._window_frames = round(_WINDOW_S * sample_rate)
        self._sums: list[float] = []
        self.frames = 0

    def add(self, block: Audio) -> None:
        """Measure the next (channels, frames) block."""
        while block.shape[1]:
            used_frames = self.frames % self._window_frames
            piece = block[:, : self._window_frames - used_frames]
            block = block[:, piece.shape[1] :]
            if not used_frames:
                self._sums.append(0)
            self._sums[-1] += sum(float(np.vdot(samples, samples)) for samples in piece) / len(piece)
            self.frames += piece.shape[1]

    def powers(self) -> list[float]:
        """A list, since a clip has too few to repay NumPy's calls."""
        return [total / self._window_frames + _SILENCE_POWER for total in self._sums]


def level_change_db(before: Meter, after: Meter) -> float:
    valid = _valid_powers(before, after)
    return 10 * math.log10(sum(now for _, now in valid) / sum(was for was, _ in valid)) if valid else 0.0


def removed_stretches(before: Meter, after: Meter, duration_s: float) -> list[Stretch]:
    """Where the input was loud and the output is nearly gone, as when music is taken for noise.

    A noisy pause is gone too, but it is no louder than the noise under the speech.
    """
    gone = sum(was >= now * 10 ** (_GONE_DB / 10) for was, now in _valid_powers(before, after))
    if gone * _WINDOW_S < _MIN_GONE_S:
        return []
    return _loud_and_gone(np.array(before.powers()), np.array(after.powers()), duration_s)


def _valid_powers(before: Meter, after: Meter) -> list[tuple[float, float]]:
    return [pair for pair in zip(before.powers(), after.powers(), strict=True) if pair[0] < _MAX_POWER]


def _loud_and_gone(before: Powers, after: Powers, duration_s: float) -> list[Stretch]:
    before = np.where(before < _MAX_POWER, before, after)
    before_db, drop_db = _db(before), _db(before / after)
    sound = before > _MIN_SOUND_POWER
    speech = sound & (drop_db < _LOWERED_DB)
    loud_db, noise_db = _LOUD_DBFS, -np.inf
    if speech.any():
        noise_db = _noise_db(before[sound], after[sound], speech[sound])
        loud_db = max(noise_db, np.percentile(before_db[speech], 75) - _UNDER_SPEECH_DB)
    lowered = ~speech & (before_db >= loud_db)
    lowered[1:-1] |= lowered[:-2] & lowered[2:]  # A voice or a rest in the music does not end it.
    stretches = []
    for start, end in np.flatnonzero(np.diff(lowered, prepend=False, append=False)).reshape(-1, 2).tolist():
        levels_db = before_db[start:end][drop_db[start:end] >= _GONE_DB]
        if (
            len(levels_db) * _WINDOW_S >= _MIN_GONE_S
            and np.median(levels_db) >= noise_db + _OVER_NOISE_DB
            and (speech.any() or np.median(abs(np.diff(levels_db))) >= _UNSTEADY_DB)
        ):
            stretches.append((start * _WINDOW_S, min(end * _WINDOW_S, duration_s)))
    return stretches


def _noise_db(before: Powers, after: Powers, speech: NDArray[np.bool_]) -> float:
    """What was taken from under the speech; or the quietest moments, if a preset's gain hides that."""
    denoised = speech & ~np.isclose(before, after, rtol=1e-4, atol=0)  # Kept stretches tell nothing.
    taken = np.percentile((before - after)[denoised], 25) if denoised.any() else 0
    return float(_db(np.float64(taken) if taken > 0 else np.percentile(before, 5)))


def _db(power: Powers | np.floating[Any]) -> Powers:
    return np.asarray(10 * np.log10(power))
