"""MOV gives PCM a start and no other times, so the samples themselves must keep it in step."""

from collections.abc import Iterable, Iterator

import numpy as np

from unet_fx.errors import FileError
from unet_fx.files.media.reader import MediaRecording
from unet_fx.files.media.timing import RESTART_S
from unet_fx.files.recording import Report
from unet_fx.files.samples import Block

MAX_SILENT_SAMPLES = 3600 * 48_000 * 2  # Or a few damaged bytes could fill a disk.
FILLED = "its sound's gaps were filled with silence, and any overlaps cut, to keep it in step"


def filled(blocks: Iterable[Block], track: MediaRecording, report: Report) -> Iterator[Block]:
    timing, rate = track.timing, track.sample_rate
    added_frames = silent_samples = 0
    for place_s, piece in timing.between_jumps(blocks):
        gap_frames = round((timing.delay_s(place_s) - timing.start_s) * rate) - added_frames
        silent_samples += max(gap_frames, 0) * track.channels
        if silent_samples > MAX_SILENT_SAMPLES or gap_frames < -RESTART_S * rate:
            raise FileError("its sound's times jump too far for PCM in MOV; write a .mp4 or .mkv file")
        for done in range(0, gap_frames, track.block_frames):
            yield np.zeros((min(track.block_frames, gap_frames - done), track.channels), piece.dtype)
        if len(kept := piece[max(-gap_frames, 0) :]):
            yield kept
        added_frames += max(gap_frames, -len(piece))
    if timing.has_gaps:
        report.notes.append(FILLED)
