"""Reading a recording of any format as valid (channels, samples) blocks, where no output file is made."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import soxr

from unet_fx.contract import Samples, as_float32, check_format, zero_invalid
from unet_fx.errors import AudioError, FileError
from unet_fx.files.failures import os_errors_as
from unet_fx.files.job import opened
from unet_fx.files.recording import Recording, Report
from unet_fx.files.track import NO_AUDIO


def read_blocks(path: Path, rate_hz: int) -> Iterator[Samples]:
    """All of a file of any length, brought to `rate_hz`."""
    report = Report()
    with reading(path, report) as recording:
        blocks = planar_blocks(recording, report)
        yield from resampled(blocks, recording.sample_rate, rate_hz, recording.channels)


@contextmanager
def reading(path: Path, report: Report) -> Iterator[Recording]:
    """What goes wrong within becomes a `FileError` that names the file."""
    try:
        with opened(path, report) as (_, recording, _), os_errors_as("cannot be read"):
            check_format(recording.sample_rate, recording.channels)
            yield recording
    except (FileError, AudioError) as error:
        raise FileError(f"{path}: {error}") from error


def planar_blocks(recording: Recording, report: Report, longest_s: float = math.inf) -> Iterator[Samples]:
    frames = 0
    with closing(recording.blocks()) as blocks:
        for block in blocks:
            planar, invalid = zero_invalid(np.ascontiguousarray(as_float32(block).T))
            if invalid:
                report.notes.append("NaN, infinite or huge samples were taken as zero")
            yield planar
            frames += len(block)
            if frames >= longest_s * recording.sample_rate:
                return
    if not frames:
        raise FileError(NO_AUDIO)


def resampled(blocks: Iterator[Samples], from_hz: int, to_hz: int, channels: int) -> Iterator[Samples]:
    if from_hz == to_hz:
        yield from blocks
        return
    resampler = soxr.ResampleStream(from_hz, to_hz, channels)
    for block in blocks:
        yield resampler.resample_chunk(np.ascontiguousarray(block.T)).T
    yield resampler.resample_chunk(np.zeros((0, channels), np.float32), last=True).T
