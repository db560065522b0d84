"""A WAV file's fmt chunk."""

import struct
from dataclasses import dataclass
from typing import Self

from unet_fx.errors import FileError
from unet_fx.files.samples import WIDTHS_BYTES, Encoding, SampleType
from unet_fx.files.uncompressed.layout import Layout

_BASIC = "HHIIHH"
_EXTENSION = "HHIH"
_GUID_TAIL = bytes.fromhex("000000001000800000aa00389b71")
_EXTENSIBLE = 0xFFFE
_ENCODINGS: dict[int, Encoding] = {0x0001: "integer", 0x0003: "float", 0x0006: "A-law", 0x0007: "mu-law"}
_TAGS = {encoding: tag for tag, encoding in _ENCODINGS.items()}
_CODECS = {0x0002: "Microsoft ADPCM", 0x0011: "IMA ADPCM", 0x0031: "GSM 6.10"}


@dataclass(frozen=True)
class Codec:
    """A compression that stores `packet_frames` frames in each `packet_bytes` bytes."""

    name: str
    packet_bytes: int
    packet_frames: int


@dataclass(frozen=True)
class WavFormat:
    sample_rate: int
    layout: Layout  # With a codec, what that decodes to.
    channel_mask: int | None = None
    codec: Codec | None = None

    @classmethod
    def parse(cls, content: bytes, byte_order: str) -> Self:
        fields = struct.Struct(byte_order + _BASIC + _EXTENSION)
        # One field holds the valid bits of plain samples, or the frames in a codec's packet.
        tag, channels, sample_rate, _, block_bytes, bits, _, bits_or_frames, mask, subformat = (
            fields.unpack_from(content.ljust(fields.size, b"\0"))
        )
        big_endian = byte_order == ">"
        if not channels or not block_bytes:
            raise FileError("is a damaged WAV file: its format chunk is missing or empty")
        if tag in _CODECS:
            codec = Codec(_CODECS[tag], block_bytes, bits_or_frames)
            return cls(sample_rate, Layout(SampleType.integer(16), channels, big_endian), codec=codec)
        width_bytes = (bits + 7) // 8
        channel_mask = None
        if tag == _EXTENSIBLE:
            # Writers of big-endian files disagree on whether this tag has 16 or 32 bits.
            tag = subformat or (int.from_bytes(content[26:28]) if big_endian else 0)
            bits, channel_mask = min(bits, bits_or_frames or bits), mask
        if tag not in _ENCODINGS:
            raise FileError(f"is a WAV file in a codec that cannot be read (format tag 0x{tag:04X})")
        encoding = _ENCODINGS[tag]
        if width_bytes not in WIDTHS_BYTES[encoding] or block_bytes != channels * width_bytes:
            raise FileError(
                f"is a WAV file in a layout that cannot be read ({channels} channels of "
                f"{bits}-bit {encoding} in {block_bytes} bytes)"
            )
        # Only an integer can leave bits unused, whatever the header says.
        sample_type = SampleType(encoding, bits if encoding == "integer" else 8 * width_bytes, width_bytes)
        return cls(sample_rate, Layout(sample_type, channels, big_endian), channel_mask)

    def as_chunk(self) -> bytes:
        """The content of a new fmt chunk, for plain samples."""
        layout, sample_type = self.layout, self.layout.sample_type
        byte_order = ">" if layout.big_endian else "<"
        tag, stored_bits = _TAGS[sample_type.encoding], 8 * sample_type.width_bytes
        sizes = (layout.channels, self.sample_rate, self.sample_rate * layout.frame_bytes, layout.frame_bytes)
        if self.channel_mask is None and sample_type.bits == stored_bits:
            empty_extension = b"" if sample_type.encoding == "integer" else bytes(2)
            return struct.pack(byte_order + _BASIC, tag, *sizes, stored_bits) + empty_extension
        fields = (_EXTENSIBLE, *sizes, stored_bits, 22, sample_type.bits, self.channel_mask or 0, tag)
        return struct.pack(byte_order + _BASIC + _EXTENSION, *fields) + _GUID_TAIL
