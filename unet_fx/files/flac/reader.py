"""Reading FLAC: the audio, checked to be whole, and the metadata through mutagen."""
# mypy: allow-untyped-calls

import hashlib
import os
import re
from collections.abc import Generator, Iterator
from typing import BinaryIO

import mutagen
import numpy as np
import soundfile
from mutagen.flac import FLAC, CueSheet, MetadataBlock, Padding, Picture, SeekTable, StreamInfo, VCFLACDict
from numpy.typing import NDArray

from unet_fx.errors import FileError
from unet_fx.files.failures import mutagen_errors
from unet_fx.files.libsndfile import SequentialSoundFile
from unet_fx.files.recording import Recording, Report
from unet_fx.files.samples import Block, SampleType, from_words, top_bytes
from unet_fx.files.tags import id3, vorbis_comments
from unet_fx.files.tags.metadata import Metadata

SUBTYPES = {8: "PCM_S8", 16: "PCM_16", 24: "PCM_24"}  # By bit depth: all that libsndfile has.
CHANNEL_MASK_TAG = "waveformatextensible_channel_mask"
# The loudspeakers that FLAC implies for each channel count (RFC 9639, section 9.1.3).
IMPLIED_CHANNEL_MASKS = {1: 0x4, 2: 0x3, 3: 0x7, 4: 0x33, 5: 0x607, 6: 0x60F, 7: 0x70F, 8: 0x63F}

_DAMAGED = "is a damaged or cut FLAC file"

Words = NDArray[np.int32]  # (frames, channels), with each sample at the top of its word.


class FlacRecording(Recording):
    """Also offers `metadata_blocks`, which a new FLAC file keeps."""

    def __init__(self, file: BinaryIO, report: Report) -> None:
        self.file = file
        self._report = report
        try:
            file.seek(0)
            with mutagen_errors():
                self._flac = FLAC(file)
        except mutagen.MutagenError as error:
            raise FileError(f"{_DAMAGED}: its header cannot be read") from error
        self._info = self._flac.info
        comments = self._flac.tags if isinstance(self._flac.tags, VCFLACDict) else []
        self._tags = [(key.lower(), value) for key, value in comments]
        self.sample_rate = self._info.sample_rate
        self.channels = self._info.channels
        self.sample_type = SampleType.integer(self._info.bits_per_sample)
        self.frames = self._info.total_samples or None
        # A seek table holds byte offsets, which new audio makes wrong.
        self.metadata_blocks: list[MetadataBlock] = [
            block
            for block in self._flac.metadata_blocks
            if not isinstance(block, StreamInfo | SeekTable | Padding)
        ]
        self._has_id3v1 = bool(id3.trailing_v1(file))
        self._audio_end = file.seek(0, os.SEEK_END) - self._has_id3v1 * id3.ID3V1_BYTES

    def blocks(self) -> Generator[Block, None, None]:
        checksum = hashlib.md5(usedforsecurity=False)
        bits, width_bytes = self.sample_type.bits, self.sample_type.width_bytes
        frames_read = 0
        for words in self._through_libsndfile() if bits in SUBTYPES else self._through_ffmpeg():
            checksum.update(top_bytes(words >> -bits % 8 if bits % 8 else words, width_bytes))
            frames_read += len(words)
            yield from_words(words)
        self._check_whole(frames_read, int.from_bytes(checksum.digest()))

    def metadata(self) -> Metadata:
        metadata = vorbis_comments.read_metadata(tag for tag in self._tags if tag[0] != CHANNEL_MASK_TAG)
        metadata.pictures += map(vorbis_comments.picture_from, self._flac.pictures)
        metadata.untranslatable += [
            "cue sheet" if isinstance(block, CueSheet) else "application data"
            for block in self.metadata_blocks
            if not isinstance(block, VCFLACDict | Picture)
        ]
        metadata.fill_from(id3.read_metadata(self.file))
        return metadata

    def channel_mask(self) -> int | None:
        stated_mask = dict(self._tags).get(CHANNEL_MASK_TAG, "")
        if re.fullmatch("0x[0-9a-f]{1,8}", stated_mask, re.IGNORECASE):
            return int(stated_mask, 16)
        return IMPLIED_CHANNEL_MASKS[self.channels] if self.channels > 2 else None

    def _through_libsndfile(self) -> Iterator[Words]:
        frames_read = 0
        try:
            with SequentialSoundFile(self.file) as decoder:
                while len(words := decoder.read(self._next_frames(frames_read), "int32", always_2d=True)):
                    frames_read += len(words)
                    yield words
        except soundfile.LibsndfileError as error:
            raise FileError(f"{_DAMAGED}: its audio cannot be decoded to the end") from error
        if self.file.tell() < self._audio_end:  # libsndfile stops at the stated length.
            raise FileError(f"{_DAMAGED}: it holds more audio than its header says")

    def _through_ffmpeg(self) -> Iterator[Words]:
        from unet_fx.files.media.reader import MediaRecording

        for samples in MediaRecording(self.file, "flac", self._report).decoded_samples():
            yield samples.astype(np.int32) << 32 - 8 * samples.itemsize

    def _next_frames(self, frames_read: int) -> int:
        if self.frames is None:
            return self.block_frames
        # Asking for one frame too many makes the decoder object to whatever follows the audio, such as
        # a second stream. It would object to an ID3v1 tag too.
        left = self.frames - frames_read
        return self.block_frames if left > self.block_frames else left + (0 if self._has_id3v1 else 1)

    def _check_whole(self, frames_read: int, checksum: int) -> None:
        """The decoders report neither an early end nor lost frames."""
        if self.frames and frames_read != self.frames:
            raise FileError(f"{_DAMAGED}: it holds {frames_read} of its {self.frames} frames")
        if self._info.md5_signature not in (0, checksum):
            raise FileError(f"{_DAMAGED}: its audio does not match its checksum")
        # A whole stream nearly always ends in a short block; a cut one never does.
        ends_on_full_block = frames_read % max(1, self._info.max_blocksize) == 0
        if not self.frames and not self._info.md5_signature and ends_on_full_block:
            self._report.notes.append("the file states no length and may be cut short")
