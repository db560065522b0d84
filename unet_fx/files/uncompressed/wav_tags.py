"""Translation between a WAV file's LIST INFO and ID3 chunks and the common metadata."""

import io

from unet_fx.files.tags.metadata import Metadata
from unet_fx.files.uncompressed.chunks import RIFF, STALE_CHUNKS, ChunkFile, Dialect

_STRUCTURAL_CHUNKS = frozenset({b"fmt ", b"fact", b"ds64", b"JUNK", b"junk", b"PAD ", b"FLLR"})
_TAG_NAMES = {
    b"INAM": "title",
    b"IART": "artist",
    b"IPRD": "album",
    b"ITRK": "tracknumber",
    b"IPRT": "tracknumber",
    b"ICRD": "date",
    b"IGNR": "genre",
    b"ICMT": "comment",
    b"ICOP": "copyright",
    b"IENG": "engineer",
    b"ISFT": "encoder",
}
_FIELDS = {name: field for field, name in reversed(_TAG_NAMES.items())}


def read_metadata(file: ChunkFile) -> Metadata:
    from unet_fx.files.tags import id3  # Late, since only a conversion needs it.

    metadata, info = Metadata(untranslatable=["appended tag"] if file.appended_tag else []), Metadata()
    for chunk in file.before + file.after:
        if chunk.name == b"LIST" and file.read(chunk, 0, 4) == b"INFO":
            info.fill_from(_parse_info(file.read(chunk), file.dialect))
        elif chunk.name.lower() == b"id3 ":
            metadata.fill_from(id3.read_metadata(io.BytesIO(file.read(chunk))))
        elif chunk.name not in STALE_CHUNKS | _STRUCTURAL_CHUNKS:
            metadata.untranslatable.append(chunk.title)
    metadata.fill_from(info)
    return metadata


def chunks_for(metadata: Metadata, duration_s: float) -> bytes:
    """A LIST INFO chunk, and an ID3 chunk if that cannot hold everything."""
    from unet_fx.files.tags import id3

    tags = metadata.joined_tags()
    fields = [RIFF.chunk(_FIELDS[name], tags[name].encode() + b"\0") for name in tags if name in _FIELDS]
    chunks = RIFF.chunk(b"LIST", b"".join([b"INFO", *fields])) if fields else b""
    if len(fields) < len(tags) or metadata.pictures or metadata.chapters:
        chunks += RIFF.chunk(b"id3 ", id3.as_chunk_content(metadata, duration_s))
    return chunks


def _parse_info(content: bytes, dialect: Dialect) -> Metadata:
    metadata = Metadata()
    offset = len(b"INFO")
    while offset + dialect.header.size <= len(content):
        field, size = dialect.header.unpack_from(content, offset)
        offset += dialect.header.size
        if field in _TAG_NAMES:
            metadata.tags.append((_TAG_NAMES[field], _text(content[offset : offset + size].rstrip(b"\0"))))
        elif size:
            metadata.untranslatable.append(f"tag {_text(field)}")
        offset += size + size % 2
    return metadata


def _text(value: bytes) -> str:
    """INFO states no encoding: newer programs write UTF-8, and Windows editors their code page."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("cp1252", errors="replace")
