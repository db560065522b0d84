"""The little of a Matroska file's structure that FFmpeg flattens: its chapters and its own tags."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

_SEGMENT, _VOID = 0x1853_8067, 0xEC
_INFO, _TITLE = 0x1549_A966, 0x7BA9
_CHAPTERS, _EDITION, _CHAPTER = 0x1043_A770, 0x45B9, 0xB6
_TAGS, _TAG, _SIMPLE_TAG, _TAG_NAME = 0x1254_C367, 0x7373, 0x67C8, 0x45A3
_TARGETS, _CHAPTER_UID, _TRACK_UID, _ATTACHMENT_UID = 0x63C0, 0x63C4, 0x63C5, 0x63C6
_DISPLAY = 0x80
_PARENTS = (_EDITION, _CHAPTER, _DISPLAY, _TAG, _TARGETS, _SIMPLE_TAG)
_MAX_INNER_ID = 0xFF_FFFF  # Longer ones are the file's main parts, which a reader that is lost looks for.
_MAX_DEPTH = 32
_MAX_HEADER_BYTES = 12
_ENDLESS = 1 << 62
SPARE_BYTES = 2 * _MAX_HEADER_BYTES  # What room needs beyond its content.


@dataclass(frozen=True)
class Element:
    id: int
    start: int
    content: int  # Where that starts.
    end: int


class Segment:
    """The element that holds all of a file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        file_bytes = file.seek(0, os.SEEK_END)
        top = self._children(Element(0, 0, 0, _ENDLESS))
        stated = next((each for each in top if each.id == _SEGMENT), Element(0, 0, 0, 0))
        self.is_cut = file_bytes < stated.end < _ENDLESS
        whole = Element(_SEGMENT, stated.start, stated.content, min(stated.end, file_bytes))
        self._parts = [each for each in self._children(whole) if each.id in (_INFO, _CHAPTERS, _TAGS)]

    def title(self) -> str:
        return "".join(map(self._text, self._find(_INFO, _TITLE)[:1]))

    def editions(self) -> bytes:
        """All the chapters."""
        return self._joined(filter(self._is_whole, self._find(_CHAPTERS, _EDITION)))

    def own_tags(self) -> bytes:
        """Those of the file and its chapters. Tracks and attachments get new UIDs in an output."""
        return self._joined(filter(self._is_whole, self._tags(of_streams=False)))

    def damaged(self) -> list[str]:
        """In words, what is not fit to be copied."""
        kinds = {
            "damaged chapters": self._find(_CHAPTERS, _EDITION),
            "damaged tags": self._tags(of_streams=False),
        }
        return [name for name, elements in kinds.items() if not all(map(self._is_whole, elements))]

    def flattened(self) -> list[str]:
        """In words, what FFmpeg does not show."""
        names = Counter(
            self._text(name).lower()
            for tag in self._tags(of_streams=False)
            if not self._has_target(tag, _CHAPTER_UID)
            for name in self._find(_SIMPLE_TAG, _TAG_NAME, within=tag)
        )
        return [
            *["nested chapters"] * bool(self._find(_CHAPTERS, _EDITION, _CHAPTER, _CHAPTER)),
            *["editions of chapters"] * (len(self._find(_CHAPTERS, _EDITION)) > 1),
            *(f"all but one value of tag {name}" for name, count in names.items() if count > 1),
        ]

    def replace_editions(self, editions: bytes) -> None:
        self._overwrite(_CHAPTERS, editions)

    def replace_own_tags(self, tags: bytes) -> None:
        self._overwrite(_TAGS, tags + self._joined(self._tags(of_streams=True)))

    def _overwrite(self, element_id: int, content: bytes) -> None:
        """The old element must be larger, so that nothing else has to move."""
        [room] = self._find(element_id)
        element = _header(element_id, len(content)) + content
        spare_bytes = room.end - room.start - len(element) - len(_header(_VOID, 0))
        self._file.seek(room.start)
        self._file.write(element + _header(_VOID, spare_bytes) + bytes(spare_bytes))

    def _tags(self, of_streams: bool) -> list[Element]:
        return [
            tag
            for tag in self._find(_TAGS, _TAG)
            if of_streams == self._has_target(tag, _TRACK_UID, _ATTACHMENT_UID)
        ]

    def _is_whole(self, element: Element, depth: int = 0) -> bool:
        """A wrong size can take in what follows, such as audio, which would then play in the output."""
        if element.id not in _PARENTS:
            return element.id <= _MAX_INNER_ID
        children = list(self._children(element))
        is_filled = element.end == (children[-1].end if children else element.content)
        return is_filled and depth < _MAX_DEPTH and all(self._is_whole(each, depth + 1) for each in children)

    def _has_target(self, tag: Element, *kinds: int) -> bool:
        """A UID of zero stands for the whole file."""
        uids = (uid for kind in kinds for uid in self._find(_TARGETS, kind, within=tag))
        return any(any(self._read(uid.content, uid.end)) for uid in uids)

    def _find(self, *path: int, within: Element | None = None) -> list[Element]:
        found = [each for each in (self._children(within) if within else self._parts) if each.id == path[0]]
        return (
            [inner for each in found for inner in self._find(*path[1:], within=each)] if path[1:] else found
        )

    def _children(self, parent: Element) -> Iterator[Element]:
        start = parent.content
        while start < parent.end:
            header = self._read(start, start + _MAX_HEADER_BYTES).ljust(2 * _MAX_HEADER_BYTES, b"\0")
            # The first set bit of a number marks its length.
            id_bytes = 9 - header[0].bit_length()
            size_bytes = 9 - header[id_bytes].bit_length()
            unknown_size = (1 << 7 * size_bytes) - 1
            size = int.from_bytes(header[id_bytes : id_bytes + size_bytes]) & unknown_size
            content = start + id_bytes + size_bytes
            end = parent.end if size == unknown_size else content + size
            if id_bytes > 4 or size_bytes > 8 or not content <= end <= parent.end:
                return
            yield Element(int.from_bytes(header[:id_bytes]), start, content, end)
            start = end

    def _text(self, element: Element) -> str:
        return self._read(element.content, element.end).rstrip(b"\0").decode(errors="replace")

    def _joined(self, elements: Iterable[Element]) -> bytes:
        return b"".join(self._read(each.start, each.end) for each in elements)

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)


def _header(element_id: int, content_bytes: int) -> bytes:
    return element_id.to_bytes(4).lstrip(b"\0") + (1 << 56 | content_bytes).to_bytes(8)
