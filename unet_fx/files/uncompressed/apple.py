"""AIFF and CAF files of plain samples: the source's own chunks round new audio."""

import math
import struct
from collections.abc import Generator
from dataclasses import dataclass
from typing import BinaryIO

from unet_fx.errors import FileError
from unet_fx.files.media.targets import Target
from unet_fx.files.recording import Denoised, Recording, Report
from unet_fx.files.samples import WIDTHS_BYTES, Block, Encoding, SampleType
from unet_fx.files.tags.metadata import Metadata
from unet_fx.files.uncompressed.chunks import (
    AIFF,
    MAX_PADDING_BYTES,
    SIZE_UNKNOWN,
    TOO_LARGE_FOR_AIFF,
    Chunk,
    ChunkFile,
)
from unet_fx.files.uncompressed.layout import Layout

_COMM = struct.Struct(">HIHHQ4s")  # Channels, frames, bits, the rate as an 80-bit float, compression.
_DESC = struct.Struct(">d4sIIIII")  # Rate, format, flags, bytes and frames a packet, channels, bits.
_CAF_FLOAT, _CAF_LITTLE_ENDIAN = 1, 2
# AIFF-C's names for plain samples: the encoding, and the bits where the name fixes them.
_COMPRESSIONS: dict[bytes, tuple[Encoding, int | None]] = {
    **dict.fromkeys((b"none", b"twos", b"sowt", b"raw "), ("integer", None)),
    **dict.fromkeys((b"in24", b"42ni", b"42n1"), ("integer", 24)),
    **dict.fromkeys((b"in32", b"23ni"), ("integer", 32)),
    b"fl32": ("float", 32),
    b"fl64": ("float", 64),
    b"ulaw": ("mu-law", 8),
    b"alaw": ("A-law", 8),
}
_LITTLE_ENDIAN_COMPRESSIONS = (b"sowt", b"42ni", b"42n1", b"23ni")


@dataclass(frozen=True)
class Description:
    sample_rate: float
    layout: Layout
    audio: Chunk  # The whole frames within the data chunk.


class AppleRecording(Recording):
    frames: int

    def __init__(self, file: BinaryIO, chunks: ChunkFile, description: Description) -> None:
        self.file, self.chunks = file, chunks
        self.layout, self.audio = description.layout, description.audio
        self.sample_rate = round(description.sample_rate)
        self.channels, self.sample_type = self.layout.channels, self.layout.sample_type
        self.frames = self.audio.size // self.layout.frame_bytes

    def blocks(self) -> Generator[Block, None, None]:
        return self.layout.read(self.chunks, self.audio, self.block_frames)

    def metadata(self) -> Metadata:
        return _through_ffmpeg(self.file, self.chunks, Report()).metadata()

    def channel_mask(self) -> int | None:
        return _through_ffmpeg(self.file, self.chunks, Report()).channel_mask()


def read(file: BinaryIO, report: Report) -> Recording:
    chunks = ChunkFile(file)
    report.notes += chunks.notes
    description = _describe_aiff(chunks) if chunks.dialect is AIFF else _describe_caf(chunks)
    return AppleRecording(file, chunks, description) if description else _through_ffmpeg(file, chunks, report)


def write(target: Target, file: BinaryIO, source: Recording, denoised: Denoised, report: Report) -> None:
    if isinstance(source, AppleRecording) and source.chunks.dialect.name == target.name:
        _rewrite(file, source, denoised, report)
    else:
        from unet_fx.files.media import apple

        apple.write(target, file, source, denoised, report)


def _through_ffmpeg(file: BinaryIO, chunks: ChunkFile, report: Report) -> Recording:
    from unet_fx.files.media.apple import AppleMediaRecording

    return AppleMediaRecording(file, chunks, report)


def _rewrite(file: BinaryIO, source: AppleRecording, denoised: Denoised, report: Report) -> None:
    chunks, dialect = source.chunks, source.chunks.dialect
    preamble = Chunk(b"", chunks.data.offset, source.audio.offset - chunks.data.offset)
    data_bytes = preamble.size + source.audio.size
    if dialect is AIFF and source.audio.end > SIZE_UNKNOWN:
        raise FileError(TOO_LARGE_FOR_AIFF)
    comm = chunks.content(b"COMM")
    new_contents = {b"COMM": comm[:2] + source.frames.to_bytes(4) + comm[6:]} if comm else {}
    file.write(chunks.file_header)
    file.writelines(chunks.copies(chunks.before, new_contents))
    file.write(dialect.header.pack(chunks.data.name, data_bytes))
    file.writelines(chunks.pieces(preamble))
    source.layout.write(file, denoised(source), report)
    file.write(dialect.padding(data_bytes))
    file.writelines(chunks.copies(chunks.after, new_contents))
    form_bytes = file.tell() - dialect.header.size
    if chunks.appended_tag:
        file.writelines(chunks.pieces(chunks.appended_tag))
    if dialect is AIFF:
        file.seek(0)
        file.write(dialect.header.pack(chunks.magic, min(form_bytes, SIZE_UNKNOWN)))


def _describe_aiff(chunks: ChunkFile) -> Description | None:
    """None if the samples are compressed."""
    comm = chunks.content(b"COMM").ljust(_COMM.size, b"\0")
    channels, stated_frames, bits, exponent, mantissa, compression = _COMM.unpack_from(comm)
    compression = compression.lower() if chunks.file_header.endswith(b"AIFC") else b"none"
    if compression not in _COMPRESSIONS:
        return None
    encoding, fixed_bits = _COMPRESSIONS[compression]
    bits = fixed_bits or bits
    sample_type = SampleType(encoding, bits, (bits + 7) // 8)
    big_endian = compression not in _LITTLE_ENDIAN_COMPRESSIONS
    layout = Layout(sample_type, channels, big_endian, signed_bytes=compression != b"raw ")
    sample_rate = math.ldexp(mantissa, min(exponent - 16_383 - 63, 0))
    preamble_bytes = 8 + int.from_bytes(chunks.read(chunks.data, 0, 4))
    return _description(chunks, sample_rate, layout, preamble_bytes, stated_frames)


def _describe_caf(chunks: ChunkFile) -> Description | None:
    desc = chunks.content(b"desc").ljust(_DESC.size, b"\0")
    sample_rate, name, flags, frame_bytes, _, channels, bits = _DESC.unpack_from(desc)
    if name == b"lpcm":
        encoding: Encoding = "float" if flags & _CAF_FLOAT else "integer"
    elif name in (b"ulaw", b"alaw"):
        encoding, bits = _COMPRESSIONS[name][0], 8
    else:
        return None
    sample_type = SampleType(encoding, bits, frame_bytes // max(1, channels))
    layout = Layout(sample_type, channels, not flags & _CAF_LITTLE_ENDIAN, signed_bytes=True)
    return _description(chunks, sample_rate, layout, preamble_bytes=4, stated_frames=0)


def _description(
    chunks: ChunkFile, sample_rate: float, layout: Layout, preamble_bytes: int, stated_frames: int
) -> Description:
    sample_type = layout.sample_type
    if not (
        layout.channels
        and math.isfinite(sample_rate)
        and sample_type.width_bytes in WIDTHS_BYTES[sample_type.encoding]
        and 0 < sample_type.bits <= 8 * sample_type.width_bytes
        and (sample_type.encoding == "integer" or sample_type.bits == 8 * sample_type.width_bytes)
    ):
        raise FileError(f"is a damaged {chunks.dialect.name} file: its format makes no sense")
    frames = max(0, chunks.data.size - preamble_bytes) // layout.frame_bytes
    is_padded = 0 < (frames - stated_frames) * layout.frame_bytes < MAX_PADDING_BYTES
    if stated_frames and is_padded and not chunks.notes:
        frames = stated_frames
    audio = Chunk(b"", chunks.data.offset + preamble_bytes, frames * layout.frame_bytes)
    return Description(sample_rate, layout, audio)
