"""Keeps a pause that is longer than any in training from deafening the network to the next word."""

from typing import Any

from unet_fx.engine.vectors import jit

LONG_AFTER_SECONDS = 3.0  # Any sooner, and changing noise gets through more often.
FREE_TURNS = 32  # Half a second, in which the GRU can notice a word and so end the pause.
WAKING_LEVEL_TURNS = 25


@jit
def follow_pause(slot: Any, pause_seconds: float) -> None:
    if pause_seconds >= LONG_AFTER_SECONDS:
        _hold(slot)
    elif slot.held_turns:
        _wake(slot)


@jit
def _hold(slot: Any) -> None:
    """Keep going back to an early state of the pause."""
    if slot.held_turns % FREE_TURNS == 0:
        for unit in range(len(slot.gru_state)):
            if slot.held_turns:
                slot.gru_state[unit] = slot.held_gru_state[unit]
            else:
                slot.held_gru_state[unit] = slot.gru_state[unit]
    slot.held_turns += 1


@jit
def _wake(slot: Any) -> None:
    """Go half way back to a new signal's state. All the way would let noise into the sentence."""
    for unit in range(len(slot.gru_state)):
        slot.gru_state[unit] >>= 1
    slot.level.weight = min(slot.level.weight, WAKING_LEVEL_TURNS)
    slot.held_turns = 0
