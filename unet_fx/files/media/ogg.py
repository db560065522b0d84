"""Ogg files: chained ones, their comments, and Opus's note of the original rate."""
# mypy: allow-untyped-calls

import tempfile
from collections.abc import Generator
from typing import Any, BinaryIO

import mutagen
from av.codec.context import Flags2
from av.container import InputContainer
from mutagen.ogg import OggPage
from mutagen.oggflac import OggFLAC
from mutagen.oggopus import OggOpus
from mutagen.oggspeex import OggSpeex
from mutagen.oggvorbis import OggVorbis

from unet_fx.errors import FileError
from unet_fx.files.failures import mutagen_errors
from unet_fx.files.media import demuxing
from unet_fx.files.media.codecs import choose_codec, choose_encoding
from unet_fx.files.media.encoder import limited
from unet_fx.files.media.reader import MediaRecording
from unet_fx.files.media.targets import Target
from unet_fx.files.media.vorbis import read_vorbis, write_vorbis
from unet_fx.files.media.writer import Muxing, mux
from unet_fx.files.recording import CUT_SHORT, Denoised, Recording, Report
from unet_fx.files.samples import Block
from unet_fx.files.tags import vorbis_comments
from unet_fx.files.tags.metadata import Metadata, Tags

_FIRST_PAGE = rb"OggS\x00\x02\x00{8}"
_MAX_FIRST_PAGE_BYTES = 128  # Streams that play together have their first pages side by side.
_TAG_READERS = {"vorbis": OggVorbis, "opus": OggOpus, "flac": OggFLAC, "speex": OggSpeex}
_COPY_BYTES = 1 << 20
_OPUS_INPUT_RATE = slice(12, 16)
_DAMAGED = "the file is damaged; what could not be read is missing, and what follows it comes earlier"


class OggRecording(MediaRecording):
    """The links of a chain are read as separate files, each with its own padding."""

    def __init__(self, file: BinaryIO, report: Report) -> None:
        links: list[demuxing.Part] = []
        continues = False
        for start, end in demuxing.split_at(file, _FIRST_PAGE):
            links.append((links.pop()[0] if continues else start, end))
            continues = end - start <= _MAX_FIRST_PAGE_BYTES
        super().__init__(file, "ogg", report, links)
        self._links, self.is_chained = links, len(links) > 1
        report.notes += filter(None, (_fault_in(file, link) for link in links))

    def blocks(self) -> Generator[Block, None, None]:
        if self.codec != "vorbis" or self.other_tracks():
            yield from super().blocks()
        elif not self.is_chained:
            yield from read_vorbis(self.file, self)
        else:
            for start, end in self._links:
                with tempfile.TemporaryFile(buffering=0) as link:  # libsndfile reads only whole files.
                    self.file.seek(start)
                    for offset in range(start, end, _COPY_BYTES):
                        link.write(self.file.read(min(_COPY_BYTES, end - offset)))
                    yield from read_vorbis(link, self)

    def comments(self) -> Tags:
        """Those of the first link."""
        try:
            return list(_tagged(self.file, self.codec).tags)
        except mutagen.MutagenError as error:
            raise FileError("is a damaged Ogg file: its tags cannot be read") from error

    def metadata(self) -> Metadata:
        metadata = (
            super().metadata() if self.other_tracks() else vorbis_comments.read_metadata(self.comments())
        )
        metadata.untranslatable += ["the tags of the later links"] * self.is_chained
        return metadata

    def _describe(self, container: InputContainer, index: int) -> None:
        decoder = container.streams[index].codec_context
        if decoder.name == "vorbis" and not self.other_tracks():
            decoder.flags2 |= Flags2.skip_manual  # FFmpeg would take a very short file for padding alone.
        super()._describe(container, index)


def read(file: BinaryIO, report: Report) -> Recording:
    return OggRecording(file, report)


def write(target: Target, file: BinaryIO, source: Recording, denoised: Denoised, report: Report) -> None:
    if isinstance(source, OggRecording):
        if source.other_tracks():
            raise FileError("is an Ogg file with a picture or several tracks; write a .mkv file")
        comments, lost = source.comments(), ["the tags of the later links"] * source.is_chained
    else:
        metadata = source.metadata()
        comments, lost = vorbis_comments.comments_for(metadata)
        comments += vorbis_comments.picture_comments(metadata)
        lost += metadata.untranslatable + source.other_tracks()
    codec = choose_codec(source, target, ())
    if codec == "vorbis":
        encoding = choose_encoding(source, target, (), report)
        write_vorbis(file, encoding, source.channels, limited(denoised(source), report))
    else:
        mux(file, Muxing(target), source, denoised, report)
    if codec == "opus":
        _state_input_rate(file, source)
    tagged = _tagged(file, codec)
    tagged.tags[:] = comments
    file.seek(0)
    tagged.save(file)
    report.note_left_out(target.name, lost)


def _fault_in(file: BinaryIO, link: demuxing.Part) -> str | None:
    """The decoders pass over broken and missing pages in silence.

    Messengers leave out the mark on the last page, so only a broken page tells of a cut.
    """
    start, end = link
    next_numbers: dict[int, int] = {}
    playing: set[int] = set()
    while start < end:
        file.seek(start)
        try:
            page = OggPage(file)
        except (EOFError, mutagen.MutagenError):
            return CUT_SHORT if file.tell() >= end else _DAMAGED
        file.seek(start)
        start += page.size
        # Writing works out the checksum again.
        if file.read(page.size) != page.write() or page.sequence != next_numbers.get(
            page.serial, page.sequence
        ):
            return CUT_SHORT if start > end else _DAMAGED
        playing.add(page.serial)
        if page.last:
            playing.remove(page.serial)
        if not playing:  # Pages after the end are a link that has lost its start. Other bytes are a tag.
            return _DAMAGED if b"OggS" in file.read(min(end - start, _COPY_BYTES)) else None
        # A capture of a radio stream jumps from the headers to the present.
        if page.position > 0 or page.serial in next_numbers:
            next_numbers[page.serial] = page.sequence + 1
    return None


def _tagged(file: BinaryIO, codec: str) -> Any:
    file.seek(0)
    with mutagen_errors():
        return _TAG_READERS[codec](file)


def _state_input_rate(file: BinaryIO, source: Recording) -> None:
    """Opus is coded at 48 kHz, and its header names the rate that a decoder may return to."""
    rate = source.sample_rate.to_bytes(4, "little")
    if isinstance(source, OggRecording) and source.codec == "opus":
        rate = _first_page(source.file).packets[0][_OPUS_INPUT_RATE]
    page = _first_page(file)
    header = bytearray(page.packets[0])
    header[_OPUS_INPUT_RATE] = rate
    page.packets[0] = bytes(header)
    file.seek(0)
    file.write(page.write())


def _first_page(file: BinaryIO) -> OggPage:
    file.seek(0)
    return OggPage(file)
