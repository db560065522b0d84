"""A compressed file as a tree of pages, blocks, boxes or elements, with one of them changed.

The sizes and checksums round it are made right again, so the change reaches the code that reads it.
"""

import copy
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from random import Random

import mutagen
from mutagen.ogg import OggPage

from benchmarks.endurance.fuzz.mutations import INTEGERS, blindly

# By name, the bytes before a box's children.
MP4_PARENTS = {
    **dict.fromkeys(b"moov trak mdia minf stbl dinf edts udta ilst tref mvex moof traf ----".split(), 0),
    **dict.fromkeys([b"covr", b"trkn", b"\xa9nam", b"\xa9ART"], 0),
    **{b"meta": 4, b"stsd": 8, b"dref": 8, b"mp4a": 28},
}
MATROSKA_PARENTS = frozenset(
    map(
        bytes.fromhex,
        "1a45dfa3 18538067 114d9b74 4dbb 1549a966 1654ae6b ae e0 e1 1f43b675 a0 1c53bb6b bb b7 "  # noqa: SIM905
        "1941a469 61a7 1043a770 45b9 b6 80 1254c367 7373 63c0 67c8".split(),
    )
)
MAX_DEPTH = 12
WORDS = (b"", b"\0", b"\n", b"=", b"/", b"\xff", "é²٣".encode(), b"9" * 12, b"9" * 400, b"x" * 300)
NUMBERS = (*INTEGERS, 255, 8_000, 48_000, 2**40, 2**62, 2**63 - 1, -(2**63))


@dataclass
class Node:
    wrap: Callable[[bytes], bytes]  # Puts the right header before a content.
    content: bytes = b""
    children: list["Node"] = field(default_factory=list)  # After the content.

    def __bytes__(self) -> bytes:
        return self.wrap(self.content + b"".join(map(bytes, self.children)))


def changed_structure(contents: bytes, random: Random) -> bytes:
    root = Node(bytes, children=list(_top_level(contents)))
    places = list(_places(root))
    if not places:
        return blindly(contents)
    weights = [len(siblings) ** -0.5 for siblings, _ in places]  # Or packets of audio would take most.
    for siblings, node in random.choices(places, weights, k=random.choice([1, 2, 3, 5])):
        action, place = random.randrange(10), random.randrange(len(siblings) + 1)
        if action == 0:
            siblings[:] = [each for each in siblings if each is not node]
        elif action == 1:
            siblings.insert(place, copy.deepcopy(random.choice([node, random.choice(places)[1]])))
        elif action == 2:  # Its header too, which then may lie.
            node.wrap, node.content, node.children = bytes, _changed(bytes(node), random, 28), []
        else:
            node.content = _changed(node.content, random, random.choice([32, 128, len(node.content)]))
    return bytes(root)


def _changed(content: bytes, random: Random, within_bytes: int) -> bytes:
    start, action = random.randint(0, min(len(content), within_bytes)), random.randrange(8)
    if action < 3:
        width = min(len(content), random.choice([1, 2, 4, 4, 8]))
        start = min(start - start % max(1, random.choice([1, width])), len(content) - width)
        number = (random.choice(NUMBERS) % 256**width).to_bytes(width, random.choice(["big", "little"]))
        return content[:start] + number + content[start + width :]
    if action == 3:
        return content[:start]
    if action == 4:
        return content[:start] + random.choice(WORDS) + content[start:]
    if action == 5 and start < len(content):
        return content[:start] + bytes([content[start] ^ 1 << random.randrange(8)]) + content[start + 1 :]
    return blindly(content or b"\0")


def _places(parent: Node) -> Iterator[tuple[list[Node], Node]]:
    for node in parent.children:
        yield parent.children, node
        yield from _places(node)


def _top_level(data: bytes) -> Iterator[Node]:
    if data.startswith(b"ID3") and len(data) > 10:
        end = 10 + _from_sevens(data[6:10])
        frames = list(_id3_frames(data[10:end], data[3]))
        yield Node(lambda content: data[:6] + _in_sevens(len(content)) + content, children=frames)
        yield from _audio(data[end:])
    else:
        yield from _audio(data)


def _audio(data: bytes) -> Iterator[Node]:
    if data.startswith(b"OggS"):
        return _pages(data)
    if data.startswith(b"fLaC"):
        return _flac_blocks(data)
    if data.startswith(b"\x1a\x45\xdf\xa3"):
        return _elements(data)
    if data[4:8] == b"ftyp":
        return _boxes(data)
    return (Node(bytes, piece) for piece in re.split(rb"(?=\xff[\xe3\xfb]|Xing|Info|APETAGEX|TAG|ID3)", data))


def _id3_frames(data: bytes, version: int) -> Iterator[Node]:
    name_bytes, header_bytes = (3, 6) if version == 2 else (4, 10)

    def wrap(header: bytes, content: bytes) -> bytes:
        size = _in_sevens(len(content)) if version == 4 else len(content).to_bytes(name_bytes)
        return header[:name_bytes] + size + header[2 * name_bytes :] + content

    while len(data) >= header_bytes:
        size = data[name_bytes : 2 * name_bytes]
        end = header_bytes + (_from_sevens(size) if version == 4 else int.from_bytes(size))
        yield Node(partial(wrap, data[:header_bytes]), data[header_bytes:end])
        data = data[end:]
    yield Node(bytes, data)


def _from_sevens(size: bytes) -> int:
    return sum(byte << 7 * place for place, byte in enumerate(reversed(size)))


def _in_sevens(size: int) -> bytes:
    return bytes(size >> shift & 0x7F for shift in (21, 14, 7, 0))


def _flac_blocks(data: bytes) -> Iterator[Node]:
    yield Node(bytes, data[:4])
    data, kind = data[4:], 0
    while data and not kind & 0x80:
        kind, end = data[0], 4 + int.from_bytes(data[1:4])
        block = Node(lambda content, kind=kind: bytes([kind]) + len(content).to_bytes(3) + content)
        block.children = list(_comments(data[4:end], 0) if kind & 0x7F == 4 else [Node(bytes, data[4:end])])
        yield block
        data = data[end:]
    yield Node(bytes, data)


def _comments(data: bytes, start: int) -> Iterator[Node]:
    """Vorbis comments, after `start` bytes of signature."""
    end = start + 4 + int.from_bytes(data[start : start + 4], "little") + 4  # The vendor, and the count.
    yield Node(bytes, data[:end])
    while len(data := data[end:]) >= 4:
        end = 4 + int.from_bytes(data[:4], "little")
        yield Node(lambda content: len(content).to_bytes(4, "little") + content, data[4:end])
    yield Node(bytes, data)


def _pages(data: bytes) -> Iterator[Node]:
    """A page is its header's fields, and its packets. Their lengths are taken as they then are."""
    file = BytesIO(data)
    while (start := file.tell()) < len(data):
        try:
            page = OggPage(file)
        except (EOFError, mutagen.MutagenError):
            yield Node(bytes, data[start:])
            return
        node = Node(partial(_page, page.complete), data[start + 5 : start + 22])
        for packet in page.packets:
            tags = re.match(rb"OpusTags|\x03vorbis|\x84...", packet, re.DOTALL)
            parts = _comments(packet, tags.end()) if tags else [Node(bytes, packet)]
            node.children.append(Node(lambda content: _PACKET + content, children=list(parts)))
        yield node


_PACKET = b"<a packet starts>"


def _page(is_complete: bool, content: bytes) -> bytes:
    header, *packets = content.split(_PACKET)
    page = OggPage(BytesIO(b"OggS\0" + header.ljust(17, b"\0")[:17] + bytes(5)))
    page.packets, page.complete = packets, is_complete
    try:
        return page.write()
    except ValueError:  # It is too long for one page.
        return content


def _boxes(data: bytes, depth: int = 0) -> Iterator[Node]:
    while len(data) >= 8 and 8 <= (size := int.from_bytes(data[:4])) <= len(data):
        name, content = data[4:8], data[8:size]
        box = Node(lambda content, name=name: (8 + len(content)).to_bytes(4) + name + content, content)
        if name in MP4_PARENTS and depth < MAX_DEPTH:
            own = MP4_PARENTS[name]
            box.content, box.children = content[:own], list(_boxes(content[own:], depth + 1))
        yield box
        data = data[size:]
    yield from [Node(bytes, data)] * bool(data)


def _elements(data: bytes, depth: int = 0) -> Iterator[Node]:
    def wrap(name: bytes, width: int, content: bytes) -> bytes:
        width = max(width, ((len(content) + 1).bit_length() + 6) // 7)
        return name + (1 << 7 * width | len(content)).to_bytes(width) + content

    while data and (name_bytes := 9 - data[0].bit_length()) < len(data) and data[name_bytes]:
        name, width = data[:name_bytes], 9 - data[name_bytes].bit_length()
        start = name_bytes + width
        end = start + int.from_bytes(data[name_bytes:start]) % (1 << 7 * width)
        element = Node(partial(wrap, name, width), data[start:end])
        if name in MATROSKA_PARENTS and depth < MAX_DEPTH:
            element.content, element.children = b"", list(_elements(data[start:end], depth + 1))
        yield element
        data = data[end:]
    yield from [Node(bytes, data)] * bool(data)
