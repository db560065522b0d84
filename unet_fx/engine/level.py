"""The running level that features are measured against, and what silence and bangs do to it."""

from typing import Any

from unet_fx.engine.layout import PADDED_BINS, WINDOW_SECONDS
from unet_fx.engine.vectors import jit
from unet_fx.network import LEVEL_SECONDS

LONG_SILENCE_TURNS = round(LEVEL_SECONDS / (WINDOW_SECONDS / 2))
# A frame this far above the level ends a near-silence, after which all noise would pass for speech.
RESTART_RATIO = 3.5
# Unless the sound comes back this near to the old level, within so many turns: then it was only a bang.
RETURN_RATIO, RETURN_TURNS = 1.5, 100
ONSET_TURNS = 8  # Restarts this close together belong to one event.


@jit
def follow_level(slot: Any, frame_level: float, decay: float) -> bool:
    """Bring the level's mean and weight up to date, but not its bins. Returns whether it restarted."""
    level, earlier = slot.level, slot.level_before_restart
    restarts: bool = frame_level > RESTART_RATIO * level.mean
    if restarts:
        if not earlier.weight or level.weight >= ONSET_TURNS:
            earlier.weight = 0
            _pour(level, earlier)
        level.weight = 0
        # Used to the silence, the GRU would misjudge the first word.
        for unit in range(len(slot.gru_state)):
            slot.gru_state[unit] = 0
    elif frame_level < RETURN_RATIO * earlier.mean:
        _pour(earlier, level)
    slot.silent_turns = 0
    earlier.weight = earlier.weight * decay if level.weight < RETURN_TURNS else 0
    level.weight = level.weight * decay + 1
    level.mean += (frame_level - level.mean) / level.weight
    return restarts


@jit
def skip_silent_frame(slot: Any) -> None:
    """A short gap leaves the level and the GRU as they were. What follows a long one is a new signal."""
    slot.silent_turns += 1
    if slot.silent_turns == LONG_SILENCE_TURNS:
        slot.level.weight = slot.level.mean = slot.level_before_restart.weight = 0


@jit
def _pour(source: Any, target: Any) -> None:
    """Leave in `target` the mean of both by weight, and no weight in `source`."""
    if source.weight:
        share = source.weight / (source.weight + target.weight)
        for n in range(PADDED_BINS):
            target.bins[n] = target.bins[n] * (1 - share) + source.bins[n] * share
        target.mean = target.mean * (1 - share) + source.mean * share
        target.weight, source.weight = target.weight + source.weight, 0
