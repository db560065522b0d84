"""Stretches of a recording to leave undenoised, and how they are written: 0:00-0:30."""

import math
import re
from collections.abc import Iterable

from unet_fx.errors import SettingError
from unet_fx.files.clock import clock_seconds, format_clock
from unet_fx.graph.bypass import Stretch as Stretch

StretchLike = str | tuple[float, float]

# Seconds, M:SS or H:MM:SS, with any fraction.
_TIME = r"\s*(\d+(?::[0-5]?\d){0,2}(?:\.\d+)?)\s*"
_STRETCH = re.compile(f"{_TIME}-{_TIME}", re.ASCII)


def parse_stretch(text: str) -> Stretch:
    """The seconds that `text` means, such as "0:00-0:30", "90-95.5" or "1:02:00-1:02:20"."""
    match = _STRETCH.fullmatch(text)
    if not match:
        raise SettingError(
            f"a stretch to keep is START-END, in seconds, M:SS or H:MM:SS, such as 0:00-0:30, not {text!r}"
        )
    return _checked(clock_seconds(match[1]), clock_seconds(match[2]), text)


def parse_stretches(keep: Iterable[StretchLike]) -> tuple[Stretch, ...]:
    """Each of `keep` in seconds, checked. One string alone is one stretch."""
    return tuple(map(_as_stretch, [keep] if isinstance(keep, str) else keep))


def format_stretch(stretch: Stretch) -> str:
    """`stretch` as `parse_stretch` reads it, widened to whole seconds."""
    return f"{format_clock(math.floor(stretch[0]))}-{format_clock(math.ceil(stretch[1]))}"


def merged(stretches: Iterable[Stretch]) -> tuple[Stretch, ...]:
    """In order, with those that overlap made one."""
    result: list[Stretch] = []
    for start_s, end_s in sorted(stretches):
        if result and start_s <= result[-1][1]:
            start_s, end_s = result[-1][0], max(end_s, result.pop()[1])
        result.append((start_s, end_s))
    return tuple(result)


def _as_stretch(stretch: StretchLike) -> Stretch:
    if isinstance(stretch, str):
        return parse_stretch(stretch)
    try:
        start_s, end_s = map(float, stretch)
    except (TypeError, ValueError):
        raise SettingError(
            f"keep is a list of (start_s, end_s) pairs or of strings like '0:00-0:30', not of {stretch!r}"
        ) from None
    return _checked(start_s, end_s, stretch)


def _checked(start_s: float, end_s: float, given: StretchLike) -> Stretch:
    if not 0 <= start_s < end_s < math.inf:
        raise SettingError(f"a stretch to keep must start at 0 or later and then end, unlike {given!r}")
    return start_s, end_s
