"""Writing a container with FFmpeg: denoised tracks, and whatever else of the source it can hold."""

import heapq
import mimetypes
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import BinaryIO, cast

import av
from av.container import InputContainer, OutputContainer
from av.stream import Stream

from unet_fx.errors import FileError
from unet_fx.files.media import copying, demuxing, gaps
from unet_fx.files.media import metadata as ffmpeg_metadata
from unet_fx.files.media.codecs import Encoding, choose_encoding
from unet_fx.files.media.demuxing import Packet, TimedPackets
from unet_fx.files.media.encoder import encoded_track
from unet_fx.files.media.reader import MediaRecording
from unet_fx.files.media.targets import Target
from unet_fx.files.recording import Denoised, Recording, Report
from unet_fx.files.samples import Block
from unet_fx.files.tags.metadata import Metadata, Picture

MAX_CODEC_DELAY_S = 0.3

Delay = Callable[[float], float]  # What to add to a place in the audio to get its time, in seconds.


@dataclass(frozen=True)
class TrackStart:
    time_s: float  # Of the first real frame.
    priming_frames: int  # The encoder's own, before that.
    sample_rate: int


@dataclass
class Muxing:
    """What a container's writer asks of `mux` beyond the audio, and what it learns."""

    target: Target
    metadata: Metadata = field(default_factory=Metadata)  # For the muxer to write.
    options: dict[str, str] = field(default_factory=dict)
    starts: dict[int, TrackStart] = field(default_factory=dict)  # By each audio track's place in the output.
    ends_s: dict[int, float] = field(default_factory=dict)  # Likewise.


def note_losses(
    file: BinaryIO, target: Target, source: Recording, metadata: Metadata, report: Report
) -> None:
    """Muxers drop in silence what they cannot hold, so the output is read back."""
    file.flush()
    with demuxing.opened(file, target.demuxer) as written:
        lost = ffmpeg_metadata.missing_metadata(metadata, ffmpeg_metadata.read_metadata(written))
        if isinstance(source, MediaRecording):
            lost += ffmpeg_metadata.in_words(source.stream_kinds - ffmpeg_metadata.stream_kinds(written))
            if target.holds_video and source.pixel_shapes != ffmpeg_metadata.pixel_shapes(written):
                lost.append("the aspect ratio that the container gave the picture")
    report.note_left_out(target.name, lost)


def mux(file: BinaryIO, muxing: Muxing, source: Recording, denoised: Denoised, report: Report) -> None:
    target = muxing.target
    with ExitStack() as cleanup:
        # The source is opened first, so that the writer's errors do not pass for its own.
        original, copies = None, {}
        if isinstance(source, MediaRecording) and target.holds_tracks:
            original = cleanup.enter_context(demuxing.opened(source.file, source.demuxer))
        with _output(file, muxing) as output:

            def add_audio(track: Recording, shift_s: float = 0) -> tuple[Stream, TimedPackets]:
                encoding = choose_encoding(track, target, output.supported_codecs, report)
                blocks: Iterable[Block] = denoised(track)
                delay_s = None
                if original and isinstance(track, MediaRecording):
                    blocks, delay_s = _in_step(track, blocks, encoding, target, shift_s, report)
                stream, packets = encoded_track(output, track, encoding, blocks, report, cleanup)
                return stream, _timed_audio(stream, packets, delay_s, muxing)

            if original and isinstance(source, MediaRecording):
                tracks = {track.index: track for track in source.tracks()}
                queues, shift_s = [], _shift_s(tracks.values(), target)
                for stream in original.streams:
                    if stream.index in tracks:
                        new_stream, packets = add_audio(tracks[stream.index], shift_s)
                        copying.copy_labels(stream, new_stream)
                        queues.append(packets)
                    elif copied := copying.copy_of(stream, output, target):
                        copies[stream.index] = copied
                queues.append(copying.timed_copies(original, copies, target, report))
            else:
                queues = [add_audio(source)[1]]
            _add_metadata(output, muxing, source, original)
            if original and not copies:
                original.close()  # Its index is as large as that of the track's own reader.
            _interleave(output, queues, target)
    file.seek(0, os.SEEK_END)  # FFmpeg wrote behind this object's back.


def _in_step(
    track: MediaRecording,
    blocks: Iterable[Block],
    encoding: Encoding,
    target: Target,
    shift_s: float,
    report: Report,
) -> tuple[Iterable[Block], Delay]:
    """The audio to encode, and where it goes in the output."""
    track.timing.is_followed = True
    if target.demuxer == "mov" and encoding.codec.startswith("pcm_"):
        blocks = gaps.filled(blocks, track, _has_picture(track, target), report)
        return blocks, lambda _: track.start_s + shift_s
    return blocks, lambda place_s: track.timing.delay_s(place_s) + shift_s


def _shift_s(tracks: Collection[MediaRecording], target: Target) -> float:
    """How much later all the sound must be, since MP4 hides what comes before 0:00."""
    if target.demuxer != "mov":
        return 0
    first = min(tracks, key=lambda track: track.start_s)
    if not _has_picture(first, target):
        return max(0, -first.start_s)
    if first.start_s < -MAX_CODEC_DELAY_S:
        raise FileError(f"its sound starts before 0:00, and {target.name} would cut it; write a .mkv file")
    return 0


def _has_picture(track: MediaRecording, target: Target) -> bool:
    return target.holds_video and bool(track.stream_kinds["video track"])


def _interleave(output: OutputContainer, queues: list[TimedPackets], target: Target) -> None:
    """The muxer's one word for both of these faults is "Invalid argument"."""
    try:
        output.start_encoding()
    except av.ArgumentError as error:  # As for VP9 in MOV.
        raise FileError(f"its tracks cannot be put in {target.name}; write a .mkv file") from error
    for _, packet in heapq.merge(*queues, key=lambda timed: timed[0]):
        try:
            output.mux(packet)
        except av.ArgumentError as error:
            raise FileError(
                "its picture has cuts or times that cannot be copied; export it anew, or write a .wav file"
            ) from error


@contextmanager
def _output(file: BinaryIO, muxing: Muxing) -> Iterator[OutputContainer]:
    output = av.open(demuxing.url_of(file), "w", muxing.target.muxer, container_options=muxing.options)
    try:
        yield output
        output.close()
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from error
    finally:
        with suppress(av.FFmpegError):  # After a failure, which is the one to report.
            output.close()


def _timed_audio(
    stream: Stream, packets: Iterable[Packet], delay_s: Delay | None, muxing: Muxing
) -> TimedPackets:
    """The packets, moved to where the source had their audio."""
    lead, earliest = 0, None
    for packet in packets:
        time, rate = cast(int, packet.pts), packet.time_base.denominator
        if stream.index not in muxing.starts:
            start = muxing.starts[stream.index] = TrackStart(delay_s(0) if delay_s else 0, -time, rate)
            if muxing.target.demuxer == "mov" and 0 < round(start.time_s * rate) <= start.priming_frames:
                lead = start.priming_frames  # So that the edit list has a wait, which `mp4` then corrects.
        if delay_s:
            time += lead + round(delay_s(max(time, 0) / rate) * rate)
            time = time if earliest is None else max(time, earliest)  # Even if the source's ran backwards.
            earliest = time + max(1, (packet.duration or 0) // 2)
        packet.pts = packet.dts = time
        packet.stream = stream
        muxing.ends_s[stream.index] = (time + (packet.duration or 0)) / rate
        yield time / rate, packet


def _add_metadata(
    output: OutputContainer, muxing: Muxing, source: Recording, original: InputContainer | None
) -> None:
    output.metadata.update(ffmpeg_metadata.ffmpeg_tags(muxing.metadata))
    if original and muxing.target.demuxer == "mov" and "mov" in original.format.name:
        output.set_chapters(original.chapters())
    else:
        output.set_chapters(ffmpeg_metadata.ffmpeg_chapters(muxing.metadata, source.expected_duration_s))
    if muxing.target.muxer == "matroska":
        for number, picture in enumerate(muxing.metadata.pictures):
            output.add_attachment(_file_name(picture, number), picture.mime_type, picture.data)


def _file_name(picture: Picture, number: int) -> str:
    return picture.file_name or f"cover{number or ''}{mimetypes.guess_extension(picture.mime_type) or ''}"
