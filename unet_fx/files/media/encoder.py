"""Encoding one track into a container's packets."""

import struct
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from typing import Any, BinaryIO, cast

import av
import numpy as np
from av.container import OutputContainer
from av.packet import PacketSideData, packet_sidedata_type_from_literal
from numpy.typing import NDArray

from unet_fx.errors import FileError
from unet_fx.files.media import demuxing
from unet_fx.files.media.codecs import Encoding
from unet_fx.files.media.demuxing import Packet
from unet_fx.files.media.vorbis import write_vorbis
from unet_fx.files.recording import Recording, Report
from unet_fx.files.samples import Block, interleaved, to_words

# Lossy codecs carry peaks above full scale, but LAME aborts the process on absurd ones.
_MAX_LOSSY_SAMPLE = 8.0
# These encoders do not say how much of their end is padding, or say it wrongly when it spans two packets.
_UNTRIMMED_CODECS = ("aac", "ac3", "eac3", "mp2", "mp3")
_SKIP_SAMPLES = struct.Struct("<IIxx")  # From a packet's start and from its end.
_SAMPLE_FORMATS = {"u8": np.uint8, "s16": np.int16, "s32": np.int32, "flt": np.float32, "dbl": np.float64}


def encoded_track(
    output: OutputContainer,
    track: Recording,
    encoding: Encoding,
    blocks: Iterable[Block],
    report: Report,
    cleanup: ExitStack,
) -> tuple[av.AudioStream, Iterator[Packet]]:
    """A new stream of `output`, and its packets. The audio starts at time 0, after any priming."""
    if encoding.codec != "vorbis":
        stream = _new_stream(output, track, encoding)
        return stream, _long_enough(_packets(stream, track, encoding, blocks, report), output, encoding)
    folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="unet-fx-"))
    file = cleanup.enter_context(open(f"{folder}/track.ogg", "x+b"))  # noqa: PTH123, SIM115
    write_vorbis(file, encoding, track.channels, limited(blocks, report))
    encoded = cleanup.enter_context(demuxing.opened(cast(BinaryIO, file), "ogg"))
    packets = _vorbis_packets(demuxing.packets(encoded, [0]))
    return output.add_stream_from_template(encoded.streams.audio[0]), packets


def _vorbis_packets(packets: Iterator[Packet]) -> Iterator[Packet]:
    """If all the audio fits one Ogg page, FFmpeg counts the first packet, which gives none, as audio."""
    first = next(packets)
    if first.pts:
        yield first
        yield from packets
        return
    page, lead_frames = [first, *packets], cast(int, first.duration)
    last = page[-1]
    last.pts = cast(int, page[-2].pts) + cast(int, page[-2].duration)
    last.duration = (cast(int, last.duration) + lead_frames) % 2**32  # It may have wrapped below zero.
    _skip_end(last, _SKIP_SAMPLES.unpack(bytes(last.get_sidedata("skip_samples")))[1] - lead_frames)
    for packet in page:
        packet.pts = packet.dts = cast(int, packet.pts) - lead_frames
        yield packet


def limited(blocks: Iterable[Block], report: Report) -> Iterator[Block]:
    for block in blocks:
        within = block.clip(-_MAX_LOSSY_SAMPLE, _MAX_LOSSY_SAMPLE)
        report.clipped_samples += int(np.count_nonzero(within != block))
        yield within


def _long_enough(packets: Iterator[Packet], output: OutputContainer, encoding: Encoding) -> Iterator[Packet]:
    """FFmpeg misreads these containers if the audio starts and ends in the packet that priming ends in.

    And a few samples that are resampled may give no packet at all.
    """
    last_start = None
    for packet in packets:
        last_start = packet.pts  # Now, since the muxer changes it.
        yield packet
    if last_start is None or (last_start < 0 and output.format.name in ("mp3", "matroska", "webm")):
        raise FileError(f"is too short to be written as {encoding.codec}; write a .wav file")


def _new_stream(output: OutputContainer, track: Recording, encoding: Encoding) -> av.AudioStream:
    offered = av.Codec(encoding.encoder, "w").audio_formats or []
    wanted = "flt" if not encoding.sample_type else "s16" if encoding.sample_type.bits <= 16 else "s32"
    try:
        stream = output.add_stream(
            encoding.encoder,
            encoding.sample_rate,
            encoding.options,
            layout=encoding.layout,
            format=next((each for each in offered if each.packed.name == wanted), offered[0]).name,
            bit_rate=encoding.bit_rate,
            time_base=Fraction(1, encoding.sample_rate),
        )
        assert isinstance(stream, av.AudioStream)
        stream.codec_context.open()
    except (av.FFmpegError, ValueError) as error:
        raise FileError(
            f"its {encoding.layout} audio at {track.sample_rate} Hz cannot be written as {encoding.codec}; "
            "write a .wav or .mov file"
        ) from error
    return stream


def _packets(
    stream: av.AudioStream, track: Recording, encoding: Encoding, blocks: Iterable[Block], report: Report
) -> Iterator[Packet]:
    sample_format = stream.format.packed.name if encoding.sample_type else "flt"
    frames = 0

    def encode(block: Block) -> list[Packet]:
        nonlocal frames
        samples: NDArray[Any] = block
        if encoding.sample_type and encoding.sample_type.encoding != "float":
            words, clipped = to_words(block, encoding.sample_type.linear_bits)
            report.clipped_samples += clipped
            samples = (words >> 24) + 128 if sample_format == "u8" else words >> 32 - stream.format.bits
        packed = interleaved(samples, _SAMPLE_FORMATS[sample_format]).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(packed, sample_format, encoding.layout)
        frame.sample_rate, frame.time_base, frame.pts = (
            track.sample_rate,
            Fraction(1, track.sample_rate),
            frames,
        )
        frames += len(block)
        return stream.encode(frame)

    held: list[Packet] = []
    for block in blocks if encoding.sample_type else limited(blocks, report):
        yield from held
        held = encode(block)
    if encoding.codec not in _UNTRIMMED_CODECS:
        yield from held + stream.encode(None)
        return
    end = round(frames * encoding.sample_rate / track.sample_rate)
    packet_frames = stream.codec_context.frame_size
    held += encode(np.zeros((packet_frames, track.channels), np.float32)) + stream.encode(None)
    yield from _ending_at(held, end, packet_frames)


def _ending_at(packets: list[Packet], end: int, packet_frames: int) -> Iterator[Packet]:
    for packet in packets:
        wanted_frames = end - cast(int, packet.pts)
        if wanted_frames <= 0:
            return
        if wanted_frames < packet_frames:
            packet.duration = wanted_frames  # For MP4; Matroska takes the side data.
            _skip_end(packet, packet_frames - wanted_frames)
        yield packet


def _skip_end(packet: Packet, frames: int) -> None:
    skip = PacketSideData(packet_sidedata_type_from_literal("skip_samples"), _SKIP_SAMPLES.size)  # type: ignore[call-arg]
    skip.update(_SKIP_SAMPLES.pack(0, frames))
    packet.set_sidedata(skip)
