"""Reads a recording of any format and rate whole, and through a denoiser if one is given."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unet_fx.contract import Aligned, Samples, Stream
from unet_fx.errors import FileError
from unet_fx.evaluation.metrics import RATE_HZ
from unet_fx.files.reading import planar_blocks, reading, resampled
from unet_fx.files.recording import CUT_SHORT, Report
from unet_fx.files.track import NO_AUDIO

MAX_CHANNEL_HOURS = 12  # Each takes 230 MB at 16 kHz.

MakeStream = Callable[[int, int], Stream]  # From a sample rate and a count of channels.


@dataclass(frozen=True)
class Extent:
    """How much of a file to read, and the rate to bring it to."""

    rate_hz: int = RATE_HZ
    longest_s: float = float("inf")


SCORED = Extent()


@dataclass(frozen=True)
class Sound:
    samples: Samples  # (channels, samples)
    file_rate_hz: int
    notes: tuple[str, ...] = ()
    cpu_s: float | None = None  # Spent in the denoiser alone.
    delay_s: float | None = None  # Found in another program's output, and removed.


def read_sound(
    path: Path, extent: Extent = SCORED, *, through: MakeStream | None = None, delay_frames: int = 0
) -> Sound:
    """A denoiser runs at the file's own rate. A negative delay puts silence in front."""
    report = _ReadingReport()
    with reading(path, report) as recording:
        rate_hz, channels = recording.sample_rate, recording.channels
        if min(recording.expected_duration_s, extent.longest_s) * channels > MAX_CHANNEL_HOURS * 3600:
            raise FileError(f"its channels add up to more than {MAX_CHANNEL_HOURS} hours")
        blocks = _shifted(planar_blocks(recording, report, extent.longest_s), delay_frames, channels)
        denoiser = through and _TimedDenoiser(through(rate_hz, channels))
        if denoiser:
            blocks = denoiser.run(blocks)
        samples = np.concatenate(list(resampled(blocks, rate_hz, extent.rate_hz, channels)), axis=1)
        if not samples.size:
            raise FileError(NO_AUDIO)
    notes = ("the file is cut short" if note == CUT_SHORT else note for note in report.notes)
    named_notes = tuple(f"{path}: {note}" for note in dict.fromkeys(notes))
    return Sound(samples, rate_hz, named_notes, denoiser.cpu_s if denoiser else None)


def mixed_down(samples: Samples) -> Samples:
    return samples if len(samples) == 1 else samples.mean(axis=0, keepdims=True)


def with_same_channels(first: Samples, second: Samples) -> tuple[Samples, Samples]:
    """As they are if they match, or else both in mono."""
    return (first, second) if len(first) == len(second) else (mixed_down(first), mixed_down(second))


class _ReadingReport(Report):
    def note_sample_type(self, was: object, now: object) -> None:
        """Nothing is written, so no type changes."""


class _TimedDenoiser:
    def __init__(self, stream: Stream) -> None:
        self._signal, self.cpu_s = Aligned(stream), 0.0

    def run(self, blocks: Iterator[Samples]) -> Iterator[Samples]:
        for block in blocks:
            yield self._timed(self._signal.push, block)
        yield np.atleast_2d(self._timed(self._signal.finish))

    def _timed(self, step: Callable[..., Samples], *block: Samples) -> Samples:
        start_s = time.process_time()
        output = step(*block)
        self.cpu_s += time.process_time() - start_s
        return output


def _shifted(blocks: Iterator[Samples], delay_frames: int, channels: int) -> Iterator[Samples]:
    if delay_frames < 0:
        yield np.zeros((channels, -delay_frames), np.float32)
    for block in blocks:
        yield block[:, max(0, delay_frames) :]
        delay_frames -= block.shape[1]
