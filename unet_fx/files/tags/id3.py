"""ID3 tags: those of MP3 files, and the ones that taggers put in or round other containers."""
# mypy: allow-untyped-calls, disable-error-code="attr-defined"

import io
import os
import re
from typing import BinaryIO

import mutagen
from mutagen import id3

from unet_fx.files.failures import mutagen_errors
from unet_fx.files.tags.metadata import Chapter, Metadata, Picture

ID3V1_BYTES = 128

_HEADER_BYTES = 10
_HAS_FOOTER = 0x10
_MAX_CONTENTS_ENTRIES = 255
_MAX_PICTURE_KIND = 255
_TEXT_FRAMES = {
    "title": "TIT2",
    "artist": "TPE1",
    "albumartist": "TPE2",
    "album": "TALB",
    "tracknumber": "TRCK",
    "discnumber": "TPOS",
    "date": "TDRC",
    "genre": "TCON",
    "composer": "TCOM",
    "copyright": "TCOP",
    "publisher": "TPUB",
    "language": "TLAN",
    "isrc": "TSRC",
    "encoded_by": "TENC",
    "encoder": "TSSE",
    "comment": "COMM",
}
_TAG_NAMES = {frame: name for name, frame in _TEXT_FRAMES.items()}
# Seek tables and iTunes' gapless figures describe the old encoding.
_STALE_FRAMES = ("MLLT", "ASPI", "SEEK", "COMM:iTunSMPB", "TXXX:iTunSMPB")


def leading_bytes(file: BinaryIO, offset: int = 0) -> int:
    """The size of the ID3v2 tags at `offset`, or 0."""
    size = 0
    file.seek(offset)
    while (header := file.read(_HEADER_BYTES)).startswith(b"ID3") and len(header) == _HEADER_BYTES:
        size += sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:])))
        size += _HEADER_BYTES * (2 if header[5] & _HAS_FOOTER else 1)
        file.seek(offset + size)
    return size


def trailing_v1(file: BinaryIO) -> bytes:
    """The ID3v1 tag at the end of `file`, or nothing."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - ID3V1_BYTES))
    tail = file.read()
    return tail if tail.startswith(b"TAG") else b""


def copy_tags(source: BinaryIO, output: BinaryIO) -> list[str]:
    """Put the source's leading and trailing tags round `output`. Returns the names of what was not kept."""
    lost = []
    if leading_bytes(source):
        source.seek(0)
        try:
            tag, version = _renewed(source)
        except mutagen.MutagenError:
            lost.append("damaged ID3 tag")
        else:
            _save(tag, output, version)
    output.seek(0, os.SEEK_END)
    output.write(trailing_v1(source))
    return lost


@mutagen_errors()
def _renewed(source: BinaryIO) -> tuple[id3.ID3, int]:
    """The leading tag as an output should have it, and its version."""
    tag = id3.ID3(source, translate=False, load_v1=False)
    for name in _STALE_FRAMES:
        tag.delall(name)
    if tag.version < (2, 3):
        tag.update_to_v23()  # The oldest version that mutagen writes.
    version = max(3, tag.version[1])  # mutagen would make every tag 2.4, which some players cannot read.
    _save(tag, io.BytesIO(), version)  # Some damage shows only now, and must not pass for a full disk.
    return tag, version


def read_metadata(file: BinaryIO) -> Metadata:
    """What the ID3 tags at the start and end of `file` hold."""
    metadata = Metadata()
    file.seek(0)
    try:
        with mutagen_errors():
            frames = id3.ID3(file).values()
    except id3.ID3NoHeaderError:
        return metadata
    except mutagen.MutagenError:
        return Metadata(untranslatable=["damaged ID3 tag"])
    for frame in frames:
        if isinstance(frame, id3.APIC):
            metadata.pictures.append(Picture(frame.data, frame.mime, int(frame.type), frame.desc))
        elif isinstance(frame, id3.CHAP):
            metadata.chapters.append(Chapter(frame.start_time / 1000, str(frame.sub_frames.get("TIT2", ""))))
            metadata.untranslatable += ["chapter art and links" for key in frame.sub_frames if key != "TIT2"]
        elif isinstance(frame, id3.TextFrame):
            name = getattr(frame, "desc", "") or _TAG_NAMES.get(frame.FrameID, frame.FrameID)
            metadata.tags += [(name.lower(), str(value)) for value in frame.text if name != "iTunSMPB"]
        elif isinstance(frame, id3.USLT):
            metadata.tags.append(("lyrics", frame.text))
        elif not isinstance(frame, id3.CTOC):
            metadata.untranslatable.append(f"tag {frame.FrameID}")
    return metadata


def write_metadata(output: BinaryIO, metadata: Metadata, duration_s: float) -> None:
    """Put a new tag at the start of `output`."""
    tag, utf8 = id3.ID3(), id3.Encoding.UTF8
    for name, values in metadata.grouped_tags().items():
        if name == "lyrics":
            tag.add(id3.USLT(encoding=utf8, text="\n".join(values)))
        elif name in _TEXT_FRAMES and (name != "date" or str(id3.ID3TimeStamp(values[0])) == values[0]):
            tag.add(id3.Frames[_TEXT_FRAMES[name]](encoding=utf8, text=values))
        else:
            tag.add(id3.TXXX(encoding=utf8, desc=name, text=values))
    for picture in metadata.pictures:
        description = picture.description.replace("\0", " ")  # It would end there, and spoil the picture.
        while f"APIC:{description}" in tag:  # No two may share one.
            description += " "
        kind = picture.kind if picture.kind <= _MAX_PICTURE_KIND else id3.PictureType.OTHER
        tag.add(id3.APIC(utf8, re.sub("[^ -~]", "", picture.mime_type), kind, description, picture.data))
    ids = [f"chp{number}" for number in range(len(metadata.chapters))]
    for chapter_id, (chapter, end_s) in zip(ids, metadata.chapter_spans(duration_s), strict=True):
        title = id3.TIT2(utf8, chapter.title)
        tag.add(id3.CHAP(chapter_id, round(1000 * chapter.start_s), round(1000 * end_s), sub_frames=[title]))
    if 0 < len(ids) <= _MAX_CONTENTS_ENTRIES:
        tag.add(id3.CTOC("toc", id3.CTOCFlags.TOP_LEVEL | id3.CTOCFlags.ORDERED, ids))
    if tag:
        _save(tag, output, 4)


def as_chunk_content(metadata: Metadata, duration_s: float) -> bytes:
    """A new tag, for a WAV or AIFF file's ID3 chunk."""
    content = io.BytesIO()
    write_metadata(content, metadata, duration_s)
    return content.getvalue()


def _save(tag: id3.ID3, output: BinaryIO, version: int) -> None:
    output.seek(0)
    tag.save(output, v1=id3.ID3v1SaveOptions.UPDATE, v2_version=version, v23_sep=None)
