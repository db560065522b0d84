"""Opening a file, or a part of one, with FFmpeg."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, TypeAlias

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from unet_fx.errors import FileError

Part = tuple[int, int]  # The start and end, in bytes, of one of several files that were joined.
Packet: TypeAlias = "av.Packet[Any]"
TimedPackets = Iterator[tuple[float, Packet]]  # With their times in seconds.

MAX_PARTS = 10_000
_SCAN_BYTES = 1 << 20
_MAX_SIGNATURE_BYTES = 64


def url_of(file: BinaryIO) -> str:
    """FFmpeg does its own reading and writing, because its calls back into Python would swallow Ctrl-C."""
    return f"file:{os.fspath(file.name)}"


@contextmanager
def opened(file: BinaryIO, demuxer: str, part: Part | None = None) -> Iterator[InputContainer]:
    """The demuxer is named and never guessed, so no file is taken for a playlist that opens others."""
    url = f"subfile,,start,{part[0]},end,{part[1]},,:{url_of(file)}" if part else url_of(file)
    options = {"protocol_whitelist": "file,subfile"}
    try:
        with av.open(url, "r", demuxer, container_options=options, metadata_errors="replace") as container:
            yield container
    except av.FFmpegError as error:
        raise FileError(f"is damaged or cut, and cannot be read: {error.strerror}") from error


def packets(container: InputContainer, indices: Collection[int]) -> Iterator[Packet]:
    """The packets of these streams. The others are skipped, unread where the container allows."""
    for stream in container.streams:
        if stream.index not in indices:
            stream.discard = Discard.all
    wanted = [container.streams[index] for index in indices]
    return _real(container.demux(wanted))


def _real(packets: Iterator[Packet]) -> Iterator[Packet]:
    """PyAV ends with empty packets of its own, and may fail to make one for a stream that began midway."""
    with suppress(IndexError):
        # An empty subtitle is real, and has a time.
        yield from (packet for packet in packets if packet.size or packet.pts is not None)


def is_picture(stream: Stream) -> bool:
    """FFmpeg shows cover art as a video of one frame."""
    return bool(stream.disposition & Disposition.attached_pic)


def split_at(file: BinaryIO, signature: bytes) -> list[Part]:
    """The file in parts, cut wherever the regular expression `signature` matches."""
    starts = {0}
    file_bytes = file.seek(0, os.SEEK_END)
    for offset in range(0, file_bytes, _SCAN_BYTES):
        file.seek(offset)
        window = file.read(_SCAN_BYTES + _MAX_SIGNATURE_BYTES)
        starts.update(offset + match.start() for match in re.finditer(signature, window, re.DOTALL))
        if len(starts) > MAX_PARTS:
            raise FileError(f"is more than {MAX_PARTS} files joined end to end")
    ordered = sorted(starts)
    return list(zip(ordered, [*ordered[1:], file_bytes], strict=True))
