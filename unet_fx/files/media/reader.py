"""Reading one audio track with FFmpeg: from start to end, with no seeking and no trust in stated lengths."""

import copy
import re
from collections import Counter
from collections.abc import Generator, Iterator
from fractions import Fraction
from typing import Any, BinaryIO, Self

import av
import numpy as np
from av.codec.context import Flags2
from av.container import InputContainer
from numpy.typing import NDArray

from unet_fx.errors import FileError
from unet_fx.files.media import demuxing, loudspeakers, metadata
from unet_fx.files.media.timing import MAX_DRIFT_S, Timing
from unet_fx.files.recording import CUT_SHORT, NoAudioError, Recording, Report
from unet_fx.files.samples import Block, SampleType, from_words
from unet_fx.files.tags.metadata import MAX_TIME_S, Metadata

MAX_TRACKS = 64
_CUT_TOLERANCE_S = 0.25
_MAX_PACKET_S = 1
_PCM_NAME = re.compile(r"pcm_([suf])(\d+)")
_COMPANDED = {"pcm_mulaw": SampleType("mu-law", 8, 1), "pcm_alaw": SampleType("A-law", 8, 1)}
_ALAC_BITS_OFFSET = 17


class MediaRecording(Recording):
    """A file's first audio track. `parts` are files that were joined, to be read one after another."""

    is_quicktime = False

    def __init__(
        self, file: BinaryIO, demuxer: str, report: Report, parts: list[demuxing.Part] | None = None
    ) -> None:
        self.file, self.demuxer, self._report = file, demuxer, report
        self._parts: list[demuxing.Part | None] = [*parts] if parts else [None]
        with demuxing.opened(file, demuxer, self._parts[0]) as container:
            audio = container.streams.audio
            self._track_indices = [stream.index for stream in audio if stream.codec_context]
            if not audio:
                raise NoAudioError("has no audio track")
            if not self._track_indices:
                raise FileError("its audio is in a codec that cannot be read")
            if len(audio) > MAX_TRACKS:
                raise FileError(f"has more than {MAX_TRACKS} audio tracks")
            self.stream_kinds = metadata.stream_kinds(container)
            self.pixel_shapes = metadata.pixel_shapes(container)
            self._describe(container, self._track_indices[0])

    def tracks(self) -> list[Self]:
        """This track and the others that can be decoded."""
        tracks = [self]
        for index in self._track_indices[1:]:
            with demuxing.opened(self.file, self.demuxer, self._parts[0]) as container:
                tracks.append(copy.copy(self))
                try:
                    tracks[-1]._describe(container, index)
                except NoAudioError:
                    tracks.pop()
        return tracks

    def other_tracks(self) -> list[str]:
        return metadata.in_words(self.stream_kinds - Counter(["audio track"]))

    @property
    def expected_frames(self) -> int | None:
        return self._expected_frames if len(self._parts) == 1 else None

    def blocks(self) -> Generator[Block, None, None]:
        for samples in self.decoded_samples():
            if samples.dtype == np.uint8:
                samples = (samples ^ 0x80).view(np.int8)
            yield samples if samples.dtype.kind == "f" else from_words(samples)

    def decoded_samples(self) -> Iterator[NDArray[Any]]:
        """(frames, channels) blocks, of the type that the decoder gives."""
        fifo = av.AudioFifo()
        for frame in self._frames():
            frame.pts = None  # Or the queue would insist that there are no gaps.
            fifo.write(frame)
            # The last frame stays in the queue, since its padding may have to be cut.
            while fifo.samples >= self.block_frames + frame.samples:
                yield self._samples(fifo.read(self.block_frames))
        if fifo.samples:
            last = self._samples(fifo.read())
            yield last[: len(last) - self._padding_frames(frame)]
        if self.timing.is_damaged:
            self._report.notes.append("its sound has damaged times, which were not followed")
        if not self.timing.is_followed:
            if self.timing.has_gaps:
                self._report.notes.append("its sound has gaps, which only a video's container can keep")
            if self.start_s > MAX_DRIFT_S and self.stream_kinds["video track"]:
                self._report.notes.append(f"the output starts where its sound does, at {self.start_s:.3f} s")
        if self.timing.end_s < (self._stated_end_s or 0) - _CUT_TOLERANCE_S:
            self._report.notes.append(CUT_SHORT)

    def metadata(self) -> Metadata:
        with demuxing.opened(self.file, self.demuxer) as container:
            return metadata.read_metadata(container)

    def channel_mask(self) -> int | None:
        return loudspeakers.mask_of(self.layout)

    def packet_rates(self) -> tuple[float, bool]:
        """The bit rate where there is sound, and whether it is constant.

        Packets count by their size, so that the silences of a variable-rate file do not starve its speech.
        """
        sizes: Counter[int] = Counter()
        duration = 0
        with demuxing.opened(self.file, self.demuxer, self._parts[0]) as container:
            for packet in demuxing.packets(container, [self.index]):
                sizes[packet.size] += 1
                duration += packet.duration or 0
            duration_s = float(duration * (container.streams[self.index].time_base or 0))
        [(usual_bytes, _)] = sizes.most_common(1)
        alike = Counter({size: count for size, count in sizes.items() if abs(size - usual_bytes) <= 1})
        is_constant = alike.total() >= 0.99 * sizes.total() - 1  # The last packet may be cut.
        counted = (alike if is_constant else sizes).items()
        packet_bytes = sum(size**2 * n for size, n in counted) / max(1, sum(size * n for size, n in counted))
        return 8 * packet_bytes * sizes.total() / duration_s if duration_s else 0, is_constant

    def _describe(self, container: InputContainer, index: int) -> None:
        """The first decoded frame is the witness: HE-AAC's header understates its rate and channels."""
        stream = next(stream for stream in container.streams.audio if stream.index == index)
        decoder = stream.codec_context
        self.stated_bit_rate = decoder.bit_rate or 0
        first = next(
            (each for each in decoded_frames(container, stream) if isinstance(each, av.AudioFrame)), None
        )
        if first is None:
            raise NoAudioError("holds no audio that can be decoded")
        self.index, self.codec, self.profile = index, decoder.codec.canonical_name, decoder.profile or ""
        self.is_lossless = decoder.codec.lossless or self.codec.startswith("pcm_")
        self.sample_rate, self.channels = first.sample_rate, first.layout.nb_channels
        self.layout, self._format = first.layout, first.format.name
        self.sample_type = _sample_type(self.codec, self.is_lossless, first.format, decoder.extradata or b"")
        self.timing = Timing(container, first)
        self.start_s = self.timing.start_s
        self._stated_end_s = self._read_stated_end_s(container, stream)
        end_s = self._stated_end_s or (container.duration or 0) / av.time_base
        is_possible = end_s and 0 < end_s - self.start_s <= MAX_TIME_S
        self._expected_frames = round((end_s - self.start_s) * self.sample_rate) if is_possible else None

    def _read_stated_end_s(self, container: InputContainer, stream: av.AudioStream) -> float | None:
        return None

    def _padding_frames(self, last: av.AudioFrame) -> int:
        """How much of the last frame FFmpeg should have cut."""
        return 0

    def _frames(self) -> Iterator[av.AudioFrame]:
        lost_packets = 0
        for part in self._parts:
            with demuxing.opened(self.file, self.demuxer, part) as container:
                stream = next((each for each in container.streams.audio if each.index == self.index), None)
                if stream is None or not stream.codec_context:
                    raise FileError("is joined to a file with no audio that can be read")
                for frame in decoded_frames(container, stream):
                    if not isinstance(frame, av.AudioFrame):
                        lost_packets += 1
                        frame = self._silence(frame)
                    self._check_format(frame)
                    self.timing.add(frame)
                    yield frame
        if lost_packets:
            self._report.notes.append(f"damaged packets replaced by silence: {lost_packets}")

    def _silence(self, duration_s: Fraction) -> av.AudioFrame:
        frames = max(1, round(min(float(duration_s), _MAX_PACKET_S) * self.sample_rate))
        frame = av.AudioFrame(self._format, self.layout, frames)
        frame.sample_rate = self.sample_rate
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        return frame

    def _check_format(self, frame: av.AudioFrame) -> None:
        if (frame.sample_rate, frame.layout.name) != (self.sample_rate, self.layout.name):
            raise FileError(
                f"changes from {self.sample_rate} Hz {self.layout.name} to {frame.sample_rate} Hz "
                f"{frame.layout.name} after {self.timing.end_s:.1f} s; split it there first"
            )
        if frame.format.name != self._format:
            raise FileError(f"changes its bit depth after {self.timing.end_s:.1f} s; split it there first")

    def _samples(self, frame: av.AudioFrame | None) -> NDArray[Any]:
        assert frame is not None
        samples = frame.to_ndarray()
        return samples.T if frame.format.is_planar else samples.reshape(-1, self.channels)


def decoded_frames(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame | Fraction]:
    """The stream's frames, and in place of each damaged packet its duration in seconds."""
    if container.format.name == "caf" and stream.codec_context.name == "alac":
        # The last packet is already short, and FFmpeg would cut the file's stated padding from it again.
        stream.codec_context.flags2 |= Flags2.skip_manual
    for packet in demuxing.packets(container, [stream.index]):
        try:
            yield from stream.decode(packet) if packet.size else ()
        except av.FFmpegError:
            yield (packet.duration or 0) * packet.time_base
    yield from stream.decode(None)


def _sample_type(codec: str, is_lossless: bool, decoded: av.AudioFormat, extradata: bytes) -> SampleType:
    if codec in _COMPANDED:
        return _COMPANDED[codec]
    if pcm := _PCM_NAME.match(codec):
        bits = int(pcm[2])
        return SampleType("float", bits, bits // 8) if pcm[1] == "f" else SampleType.integer(min(bits, 32))
    if not is_lossless or decoded.bits <= 16:
        return SampleType.integer(16)
    # Anything deeper is decoded to 32-bit words, and only the codec's header tells how many bits count.
    is_32_bit = {
        "alac": extradata[_ALAC_BITS_OFFSET:].startswith(b"\x20"),
        "flac": int.from_bytes(extradata[12:14]) >> 4 & 31 == 31,
    }
    return SampleType.integer(32 if is_32_bit.get(codec) else 24)
