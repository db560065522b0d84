"""Decoding from any place in a track, by FFmpeg's seeking and the times that the file states."""

import copy
import itertools
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from typing import BinaryIO

import av
from av.container import InputContainer

from unet_fx.files.media import demuxing, mp4_boxes
from unet_fx.files.media.reader import MediaRecording, decoded_frames
from unet_fx.files.recording import Report
from unet_fx.files.samples import Block

# How far before a place decoding starts: a codec needs some packets to settle, and a seek may land late.
_RUN_UPS_S = (0.3, 3, 30)
_MAX_IDLE_CONTAINERS = 2


class SeekingRecording(MediaRecording):
    """Opens at once, because it looks for no joins or damage."""

    def __init__(self, file: BinaryIO, demuxer: str) -> None:
        if demuxer == "mov":
            mp4_boxes.check_packet_counts(file)
        super().__init__(file, demuxer, Report())
        # Kept open, since an MP3 has no index but the one that FFmpeg builds as it reads.
        self._idle: deque[tuple[InputContainer, ExitStack]] = deque()
        self._wanted_frame = self._first_frame = 0
        with demuxing.opened(file, demuxer) as container:
            self._origin_s = next(self._audio_frames(container)).time or 0

    def blocks_near(self, frame: int) -> Generator[tuple[int, Block], None, None]:
        """Blocks and their places, from `frame` or a little before. Any number may be read at once."""
        reading = copy.copy(self)
        reading._wanted_frame, reading._report = frame, Report()
        done = 0
        for block in reading.blocks():
            yield reading._first_frame + done, block
            done += len(block)

    def close(self) -> None:
        with suppress(IndexError):  # Another thread may take the last.
            while True:
                self._idle.pop()[1].close()

    def _frames(self) -> Iterator[av.AudioFrame]:
        place_s = self._wanted_frame / self.sample_rate
        for run_up_s in (each for each in _RUN_UPS_S if 2 * each < place_s):
            with self._container() as container:
                if frames := self._seek(container, place_s, run_up_s):
                    yield from frames
                    return
        self._first_frame = 0
        with demuxing.opened(self.file, self.demuxer) as container:
            yield from self._audio_frames(container)

    def _seek(
        self, container: InputContainer, place_s: float, run_up_s: float
    ) -> Iterator[av.AudioFrame] | None:
        from_s = place_s - run_up_s
        origin_s = self._origin_s + self.timing.delay_s(from_s) - self.start_s  # Later after each gap.
        stream = container.streams[self.index]
        with suppress(av.FFmpegError):
            container.seek(int((origin_s + from_s) / (stream.time_base or 1)), stream=stream)
            frames = self._audio_frames(container)
            # The first frames after a seek may be cut short, or wrongly timed.
            for frame in itertools.islice(frames, 2, None):
                if frame.time is None or (found_s := frame.time - origin_s) > place_s:
                    break
                if found_s >= from_s:
                    self._first_frame = round(found_s * self.sample_rate)
                    return itertools.chain([frame], frames)
        return None

    def _audio_frames(self, container: InputContainer) -> Iterator[av.AudioFrame]:
        stream = next(each for each in container.streams.audio if each.index == self.index)
        for decoded in decoded_frames(container, stream):
            frame = self._silence(decoded) if isinstance(decoded, Fraction) else decoded
            self._check_format(frame)
            yield frame

    @contextmanager
    def _container(self) -> Iterator[InputContainer]:
        try:
            container, closer = self._idle.pop()
        except IndexError:
            closer = ExitStack()
            container = closer.enter_context(demuxing.opened(self.file, self.demuxer))
        with closer:  # Which also turns FFmpeg's errors into ours.
            try:
                yield container
            except GeneratorExit:
                if len(self._idle) < _MAX_IDLE_CONTAINERS:
                    self._idle.append((container, closer.pop_all()))
                raise
