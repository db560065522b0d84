"""The little of an MP4 or MOV file's structure that FFmpeg does not let us set."""

import os
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from unet_fx.errors import FileError
from unet_fx.files.media.writer import TrackStart

MAX_USER_DATA_BYTES = 256 << 20
_HEADER = struct.Struct(">I4s")
_EDITS = (struct.Struct(">IiI"), struct.Struct(">QqI"))  # By version: duration, media time and rate.
_EMPTY_EDIT = -1
_TOO_MANY_PACKETS = "is damaged: its index lists more packets than the file could hold"
_MOST_CUT_PACKETS = 1 << 20  # Of a last fragment.
_MAX_DEPTH = 10  # FFmpeg's own.


@dataclass(frozen=True)
class Box:
    name: bytes
    start: int
    content: int  # Where that starts.
    end: int


def brand(file: BinaryIO) -> bytes:
    """The kind of file that it says it is. Old QuickTime files do not say."""
    return _read(file, 8, 12) if _read(file, 4, 8) == b"ftyp" else b""


def check_packet_counts(file: BinaryIO) -> None:
    """FFmpeg takes memory for every packet that a track states, however few there are.

    A file that is cut may state more packets than it has bytes, but then its table of times agrees.
    """
    file_bytes = file.seek(0, os.SEEK_END)
    for track in _find(file, b"moov", b"trak"):
        for tables in _find(file, b"mdia", b"minf", b"stbl", within=track):
            for sizes in _find(file, b"stsz", within=tables):
                stated = int.from_bytes(_read(file, sizes.content + 8, sizes.content + 12))
                if stated > file_bytes and stated != _timed_packets(file, tables):
                    raise FileError(_TOO_MANY_PACKETS)
    if _fragment_packets(file) > file_bytes + _MOST_CUT_PACKETS:
        raise FileError(_TOO_MANY_PACKETS)


def is_joined(file: BinaryIO) -> bool:
    """Whether another whole file follows this one."""
    counts = Counter(box.name for box in _boxes(file))
    return counts[b"ftyp"] > 1 and counts[b"moov"] > 1


def has_index_first(file: BinaryIO) -> bool:
    """Whether the file can play while it downloads."""
    return next((box.name for box in _boxes(file) if box.name in (b"moov", b"mdat")), None) == b"moov"


def user_data(file: BinaryIO) -> bytes:
    """The boxes that hold the movie's tags, art, place and maker's notes."""
    content = _joined(file, [*_find(file, b"moov", b"udta"), *_find(file, b"moov", b"meta")])
    # iTunes' gapless figures describe the old encoding, and players would cut the new one by them.
    return content.replace(b"name\0\0\0\0iTunSMPB", b"name\0\0\0\0old_SMPB")


def extensions(file: BinaryIO) -> bytes:
    """The boxes that programs add beside the movie, such as XMP with an editor's markers."""
    return _joined(file, _find(file, b"uuid"))


def has_items(file: BinaryIO) -> bool:
    """Some cameras put notes in a box that points into the file, which cannot be moved."""
    return bool(_find(file, b"meta"))


def replace_user_data(file: BinaryIO, boxes: bytes) -> None:
    """Overwrite the movie's own, which must be larger, so that nothing else has to move."""
    [room] = _find(file, b"moov", b"udta")
    spare_bytes = room.end - room.start - len(boxes)
    file.seek(room.start)
    file.write(boxes + _HEADER.pack(spare_bytes, b"free") + bytes(spare_bytes - _HEADER.size))


def hide_priming(file: BinaryIO, audio_number: int, start: TrackStart) -> None:
    """FFmpeg's edit list skips an encoder's priming only if the track starts at time 0."""
    [header] = _find(file, b"moov", b"mvhd")
    is_64_bit = _read(file, header.content, header.content + 1)[0]
    ticks_at = header.content + (20 if is_64_bit else 12)
    ticks_per_s = int.from_bytes(_read(file, ticks_at, ticks_at + 4))
    tracks = _find(file, b"moov", b"trak")
    track = [each for each in tracks if _find(file, b"mdia", b"minf", b"smhd", within=each)][audio_number]
    for edit_list in _find(file, b"edts", b"elst", within=track):
        content = _read(file, edit_list.content, edit_list.end)
        edit = _EDITS[content[0]]
        *wait, (duration_ticks, _, speed) = edit.iter_unpack(content[8:])
        if wait:
            priming_ticks = round(start.priming_frames / start.sample_rate * ticks_per_s)
            file.seek(edit_list.content + 8)
            file.write(edit.pack(round(start.time_s * ticks_per_s), _EMPTY_EDIT, speed))
            file.write(edit.pack(max(0, duration_ticks - priming_ticks), start.priming_frames, speed))


def _timed_packets(file: BinaryIO, tables: Box) -> int:
    runs = _joined(file, _find(file, b"stts", within=tables)[:1])[16:]  # Each is a count and a duration.
    return sum(int.from_bytes(runs[at : at + 4]) for at in range(0, len(runs), 8))


def _fragment_packets(file: BinaryIO, within: Box | None = None, depth: int = 0) -> int:
    packets = 0
    for box in _boxes(file, within):
        if box.name == b"trun":
            packets += int.from_bytes(_read(file, box.content + 4, box.content + 8))
        elif box.name in (b"moof", b"traf") and depth < _MAX_DEPTH:
            packets += _fragment_packets(file, box, depth + 1)
    return packets


def _joined(file: BinaryIO, boxes: list[Box]) -> bytes:
    if sum(box.end - box.start for box in boxes) > MAX_USER_DATA_BYTES:
        raise FileError(f"has more than {MAX_USER_DATA_BYTES >> 20} MB of tags")
    return b"".join(_read(file, box.start, box.end) for box in boxes)


def _find(file: BinaryIO, *path: bytes, within: Box | None = None) -> list[Box]:
    found = [box for box in _boxes(file, within) if box.name == path[0]]
    return _find(file, *path[1:], within=found[0]) if found and path[1:] else found


def _boxes(file: BinaryIO, parent: Box | None = None) -> Iterator[Box]:
    start, end = (parent.content, parent.end) if parent else (0, file.seek(0, os.SEEK_END))
    while start + _HEADER.size <= end:
        header = _read(file, start, start + 16)
        size, name = _HEADER.unpack_from(header)
        content = start + _HEADER.size
        if size == 1:
            size, content = int.from_bytes(header[_HEADER.size :]), content + 8
        box = Box(name, start, content, start + size if size else end)
        if not content <= box.end <= end:
            return
        yield box
        start = box.end


def _read(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)
