"""Where a track's audio lies in time, so that it stays in step with the picture."""

import bisect
import math
from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer

from unet_fx.files.media.demuxing import is_picture
from unet_fx.files.samples import Block
from unet_fx.files.tags.metadata import MAX_TIME_S

# Matroska rounds times to milliseconds.
_ROUNDING_S = 0.0015
# More than the wobble of Vorbis times, and less than anyone can see.
MAX_DRIFT_S = 0.03
RESTART_S = 0.25  # Times that go back further are a joined file's, whose sound just carries on.
_MOST_JUMPS_AHEAD = 200
_MAX_START_S = 1e10  # A cut starts before zero, and some recorders count from 1970.


class Timing:
    """Follows the decoded frames. A screen recording or a call has gaps in its sound, and may drift."""

    def __init__(self, container: InputContainer, first: av.AudioFrame) -> None:
        is_matroska = "matroska" in container.format.name
        # Under iTunes' gapless tag, FFmpeg's times start after 0 though the audio does not.
        self._is_timed = is_matroska or (
            "mov" in container.format.name and "iTunSMPB" not in container.metadata
        )
        self._sample_rate = first.sample_rate
        has_video = not all(map(is_picture, container.streams.video))
        self._max_step_back_s = math.inf if has_video else RESTART_S
        start_s = (first.time or 0) if self._is_timed else 0
        self.is_damaged = abs(start_s) > _MAX_START_S  # Whether a time was impossible, and so not followed.
        if self.is_damaged:
            self._is_timed, start_s = False, 0
        self.start_s = 0 if is_matroska and abs(start_s) < _ROUNDING_S else start_s
        # From each of these places in the audio on, the file's times are later by so many seconds.
        self._places_s, self._delays_s = [0.0], [self.start_s]
        self._frames = 0
        self.is_followed = False  # Whether the output takes its times from here.

    @property
    def end_s(self) -> float:
        return self._frames / self._sample_rate + self._delays_s[-1]

    @property
    def has_gaps(self) -> bool:
        return len(self._delays_s) > 1

    def add(self, frame: av.AudioFrame) -> None:
        if (time_s := self._time_s(frame)) is not None and self._is_jump(time_s - self.end_s):
            place_s = self._frames / self._sample_rate
            self._delays_s.append(time_s - place_s)
            self._places_s.append(place_s)
        self._frames += frame.samples

    def delay_s(self, place_s: float) -> float:
        """What to add to a place in the decoded audio to get its time in the file."""
        return self._delays_s[max(0, bisect.bisect(self._places_s, place_s) - 1)]

    def delay_range_s(self, first_place_s: float, last_place_s: float) -> tuple[float, float]:
        first, last = (bisect.bisect(self._places_s, place_s) for place_s in (first_place_s, last_place_s))
        delays_s = self._delays_s[first - 1 : min(last, first + _MOST_JUMPS_AHEAD)]
        return min(delays_s), max(delays_s)

    def between_jumps(self, blocks: Iterable[Block]) -> Iterator[tuple[float, Block]]:
        """The audio, cut wherever its times jump, with each piece's place."""
        done = 0
        for block in blocks:
            while len(block):
                place_s = done / self._sample_rate
                frames, following = len(block), bisect.bisect(self._places_s, place_s)
                if following < len(self._places_s):
                    frames = min(frames, round(self._places_s[following] * self._sample_rate) - done)
                yield place_s, block[:frames]
                block, done = block[frames:], done + frames

    def _is_jump(self, step_s: float) -> bool:
        return abs(step_s) > MAX_DRIFT_S and step_s > -self._max_step_back_s

    def _time_s(self, frame: av.AudioFrame) -> float | None:
        if not self._is_timed or (time_s := frame.time) is None:
            return None
        if abs(time_s - self.start_s) <= MAX_TIME_S:
            return time_s
        self.is_damaged = True
        return None
