"""Vorbis comments: the tags of FLAC and Ogg files."""
# mypy: allow-untyped-calls

import base64
import re
from collections.abc import Iterable

import mutagen
from mutagen import flac

from unet_fx.files.clock import clock_seconds
from unet_fx.files.tags.metadata import Chapter, Metadata, Picture, Tags

_PICTURE_TAG = "metadata_block_picture"
_CHAPTER_TAG = re.compile(r"chapter\d+")
_CHAPTER_TIME = re.compile(r"(\d{1,3}):(\d\d):(\d\d(?:\.\d+)?)")
_VALID_NAME = re.compile(r"[ -<>-}]+")


def read_metadata(comments: Iterable[tuple[str, str]]) -> Metadata:
    tags = [(name.lower(), value) for name, value in comments]
    values = dict(tags)
    metadata = Metadata()
    translated = {_PICTURE_TAG}
    for name, value in tags:
        if _CHAPTER_TAG.fullmatch(name) and _CHAPTER_TIME.fullmatch(value):
            metadata.chapters.append(Chapter(clock_seconds(value), values.get(f"{name}name", "")))
            translated |= {name, f"{name}name"}
        elif name == _PICTURE_TAG:
            try:
                metadata.pictures.append(picture_from(flac.Picture(base64.b64decode(value))))
            except (ValueError, mutagen.MutagenError):
                metadata.untranslatable.append("damaged picture")
    metadata.tags = [(name, value) for name, value in tags if name not in translated]
    return metadata


def comments_for(metadata: Metadata) -> tuple[Tags, list[str]]:
    """The tags and chapters as comments, and the names of the tags that cannot be comments."""
    comments = [(name, value) for name, value in metadata.tags if _VALID_NAME.fullmatch(name)]
    for number, (chapter, _) in enumerate(metadata.chapter_spans(0), start=1):
        minutes, milliseconds = divmod(round(1000 * chapter.start_s), 60_000)
        time = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
        comments += [(f"CHAPTER{number:03}", time), (f"CHAPTER{number:03}NAME", chapter.title)]
    return comments, [f"tag {name}" for name, _ in metadata.tags if not _VALID_NAME.fullmatch(name)]


def picture_comments(metadata: Metadata) -> Tags:
    """Ogg has no blocks for pictures, so they go in comments."""
    blocks = map(picture_block, metadata.pictures)
    return [(_PICTURE_TAG.upper(), base64.b64encode(block.write()).decode()) for block in blocks]


def picture_from(block: flac.Picture) -> Picture:
    return Picture(block.data, block.mime, block.type, block.desc)


def picture_block(picture: Picture) -> flac.Picture:
    block = flac.Picture()
    block.data, block.mime = picture.data, picture.mime_type
    block.type, block.desc = picture.kind, picture.description
    return block
