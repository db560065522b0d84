"""MOV and MP4 give PCM a start and no other times, so the samples themselves must keep it in step."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from unet_fx.errors import FileError
from unet_fx.files.media.reader import MediaRecording
from unet_fx.files.media.timing import MAX_DRIFT_S, RESTART_S
from unet_fx.files.recording import Report
from unet_fx.files.samples import Block

MAX_SILENT_SAMPLES = 3600 * 48_000 * 2  # Or a few damaged bytes could fill a disk.
FILLED = "its sound's gaps were filled with silence"
CUT = "its sound overlaps itself, and was cut there to stay in step"

_LASTING_S = 2  # A jump that is undone sooner is a recorder's jitter.


def filled(
    blocks: Iterable[Block], track: MediaRecording, has_picture: bool, report: Report
) -> Iterator[Block]:
    timing, rate = track.timing, track.sample_rate
    silent_frames = cut_frames = 0
    for place_s, piece in timing.between_jumps(_held_back(blocks, _LASTING_S * rate)):
        least, most = (
            round((delay_s - timing.start_s) * rate) - silent_frames + cut_frames
            for delay_s in timing.delay_range_s(place_s, place_s + _LASTING_S)
        )
        gap_frames = least if least > MAX_DRIFT_S * rate else 0
        overlap_frames = -most if has_picture and -most > MAX_DRIFT_S * rate else 0
        silent_frames += gap_frames
        cut_frames += min(overlap_frames, len(piece))
        if silent_frames * track.channels > MAX_SILENT_SAMPLES or overlap_frames > RESTART_S * rate:
            raise FileError("its sound's times jump too far to be kept as PCM; write a .mkv file")
        for done in range(0, gap_frames, track.block_frames):
            yield np.zeros((min(track.block_frames, gap_frames - done), track.channels), piece.dtype)
        if overlap_frames < len(piece):
            yield piece[overlap_frames:]
    report.notes += [FILLED] * bool(silent_frames) + [CUT] * bool(cut_frames)


def _held_back(blocks: Iterable[Block], frames: int) -> Iterator[Block]:
    """Each block once `frames` more have been read, and their times with them."""
    held: deque[Block] = deque()
    for block in blocks:
        held.append(block)
        while sum(map(len, held)) - len(held[0]) > frames:
            yield held.popleft()
    yield from held
