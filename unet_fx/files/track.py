"""Denoising one audio track: its blocks through a graph, measured on the way."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing

import numpy as np

from unet_fx.contract import aligned
from unet_fx.files.failures import os_errors_as
from unet_fx.files.graphs import Graphs
from unet_fx.files.keep import Stretch, format_stretch
from unet_fx.files.levels import Meter, level_change_db, removed_stretches
from unet_fx.files.overlap import worked_ahead
from unet_fx.files.recording import NoAudioError, Recording
from unet_fx.files.samples import Block

# Frames done, and frames in all where the file states or implies that.
ProgressCallback = Callable[[int, int | None], object]

NO_AUDIO = "holds no audio"
_MIN_OVERLAP_BLOCKS = 32  # On less, a thread saves no time that anyone would notice.


class TrackJob:
    """Times are those of the file, in which the track may start late."""

    def __init__(self, track: Recording, graphs: Graphs, keep: Sequence[Stretch]) -> None:
        self.track, self._keep = track, keep
        start_s = track.start_s
        own_keep = [(max(0, first - start_s), last - start_s) for first, last in keep if last > start_s]
        self.graph = graphs.take(track.sample_rate, track.channels, own_keep)
        self._before, self._after = Meter(track.sample_rate), Meter(track.sample_rate)
        is_short = 0 < (track.expected_frames or 0) < _MIN_OVERLAP_BLOCKS * track.block_frames
        # A thread that waits on a pipe could not be stopped.
        self._overlaps = graphs.threads > 1 and not is_short and not track.is_piped

    @property
    def frames(self) -> int:
        return self._after.frames

    def blocks(self, progress: ProgressCallback | None, has_codecs: bool) -> Generator[Block, None, None]:
        """The denoised audio. `progress` is called from the caller's thread.

        Decoding and encoding run beside the engine if there are codecs: plain samples gain nothing by it.
        """
        self._overlaps &= has_codecs
        frames, expected_frames = 0, self.track.expected_frames
        with closing(self._ahead(self._denoised())) as blocks:
            for block in blocks:
                yield block
                frames += len(block)
                if progress:
                    progress(frames, expected_frames and max(frames, expected_frames))
        if not frames:
            raise NoAudioError(NO_AUDIO)

    def level_change_db(self) -> float:
        return level_change_db(self._before, self._after)

    def removed_stretches(self) -> list[Stretch]:
        duration_s, start_s = self.frames / self.track.sample_rate, self.track.start_s
        found = removed_stretches(self._before, self._after, duration_s)
        return [(max(0, first + start_s), last + start_s) for first, last in found]

    def notes_on_keep(self) -> list[str]:
        end_s = self.track.start_s + self.frames / self.track.sample_rate
        return [
            f"--keep {format_stretch(stretch)} starts after the end, at {end_s:.1f} s, and keeps nothing"
            for stretch in self._keep
            if stretch[0] >= end_s
        ]

    def _ahead(self, blocks: Generator[Block, None, None]) -> Generator[Block, None, None]:
        return worked_ahead(blocks) if self._overlaps else blocks

    def _planar_input(self) -> Generator[Block, None, None]:
        """The writer pulls these, and a failure to read must not pass for its own."""
        with os_errors_as("cannot be read"), closing(self.track.blocks()) as blocks:
            for block in blocks:
                planar = np.ascontiguousarray(block.T)
                self._before.add(planar)
                yield planar

    def _denoised(self) -> Generator[Block, None, None]:
        with closing(self._ahead(self._planar_input())) as noisy:
            for block in aligned(self.graph, noisy):
                self._after.add(block)
                yield block.T
