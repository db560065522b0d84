"""Writing FLAC: the audio, then the metadata through mutagen."""
# mypy: allow-untyped-calls

import errno
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import mutagen
import soundfile
from mutagen.flac import FLAC, MetadataBlock, VCFLACDict

from unet_fx.errors import FileError
from unet_fx.files.failures import mutagen_errors
from unet_fx.files.flac.reader import CHANNEL_MASK_TAG, IMPLIED_CHANNEL_MASKS, SUBTYPES, FlacRecording
from unet_fx.files.libsndfile import SequentialSoundFile
from unet_fx.files.media import targets
from unet_fx.files.recording import Denoised, Recording, Report
from unet_fx.files.samples import Block, SampleType, to_words
from unet_fx.files.tags import id3, vorbis_comments

_MAX_ANY_RATE_HZ = 65_535  # Above this, a FLAC frame states the rate in tens of hertz.
_PADDING_BYTES = 4096  # Room for a tagger to work without rewriting the file.
_MAX_PICTURE_BYTES = (1 << 24) - (1 << 16)  # A block's size has 24 bits.
_WRITE_FAILED = "The FLAC encoder could not write; the disk may be full"


def write_flac(file: BinaryIO, source: Recording, denoised: Denoised, report: Report) -> None:
    if source.channels not in IMPLIED_CHANNEL_MASKS:
        raise FileError(f"has {source.channels} channels, and FLAC holds at most 8; write a .wav file")
    if source.sample_rate > _MAX_ANY_RATE_HZ and source.sample_rate % 10:
        raise FileError(f"FLAC cannot be written at its rate of {source.sample_rate} Hz; write a .wav file")
    frames = 0

    def counted(track: Recording) -> Iterator[Block]:
        nonlocal frames
        for block in denoised(track):
            frames += len(block)
            yield block

    if source.sample_type == SampleType.integer(32) and isinstance(source, FlacRecording):
        from unet_fx.files.media.writer import Muxing, mux

        mux(file, Muxing(targets.FLAC), source, counted, report)
    else:
        _write_audio(file, source, counted(source), report)
    file.seek(0)
    try:
        flac = FLAC(file)
    except mutagen.MutagenError as error:
        raise OSError(errno.EIO, _WRITE_FAILED) from error
    # libsndfile hides a failure to write the last block, after which the length is not filled in.
    if flac.info.total_samples != frames:
        raise OSError(errno.EIO, _WRITE_FAILED)
    if isinstance(source, FlacRecording):
        _save_blocks(file, flac, source.metadata_blocks)
        report.note_left_out("FLAC", id3.copy_tags(source.file, file))
    else:
        _save_blocks(file, flac, _converted_blocks(source, report))


def _write_audio(file: BinaryIO, source: Recording, blocks: Iterable[Block], report: Report) -> None:
    bits = min((bits for bits in SUBTYPES if bits >= source.sample_type.linear_bits), default=max(SUBTYPES))
    report.note_sample_type(source.sample_type, SampleType.integer(bits))
    try:
        with SequentialSoundFile(
            file,
            "w",
            samplerate=source.sample_rate,
            channels=source.channels,
            format="FLAC",
            subtype=SUBTYPES[bits],
        ) as encoder:
            for block in blocks:
                words, clipped = to_words(block, bits)
                report.clipped_samples += clipped
                encoder.write(words)
    except soundfile.LibsndfileError as error:
        raise OSError(errno.EIO, _WRITE_FAILED) from error


def _converted_blocks(source: Recording, report: Report) -> list[MetadataBlock | VCFLACDict]:
    metadata, channel_mask = source.metadata(), source.channel_mask()
    comments, lost = vorbis_comments.comments_for(metadata)
    pictures = [picture for picture in metadata.pictures if len(picture.data) <= _MAX_PICTURE_BYTES]
    lost += ["picture over 16 MB"] * (len(metadata.pictures) - len(pictures))
    report.note_left_out("FLAC", metadata.untranslatable + lost + source.other_tracks())
    tags = VCFLACDict()
    tags.extend(comments)
    if channel_mask not in (None, IMPLIED_CHANNEL_MASKS[source.channels]):
        tags[CHANNEL_MASK_TAG.upper()] = f"0x{channel_mask:04X}"
    return [tags, *map(vorbis_comments.picture_block, pictures)]


def _save_blocks(file: BinaryIO, flac: FLAC, blocks: Iterable[MetadataBlock | VCFLACDict]) -> None:
    flac.metadata_blocks = [flac.info, *blocks]
    file.seek(0)
    with mutagen_errors():
        flac.save(file, padding=lambda _: _PADDING_BYTES)
