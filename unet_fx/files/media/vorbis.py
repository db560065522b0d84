"""Ogg Vorbis through libsndfile.

PyAV's wheels have no good Vorbis encoder, and FFmpeg gets the length of a short file wrong.
"""

import bisect
import errno
import io
import struct
from collections.abc import Iterable, Iterator
from functools import cache
from typing import BinaryIO

import numpy as np
import soundfile

from unet_fx.errors import FileError
from unet_fx.files.libsndfile import SequentialSoundFile
from unet_fx.files.media.codecs import Encoding
from unet_fx.files.media.loudspeakers import VORBIS_LAYOUTS
from unet_fx.files.recording import Recording
from unet_fx.files.samples import Block

_COMPRESSION_LEVELS = [step / 20 for step in range(20, -1, -1)]  # From the smallest file to the best.
_USUAL_COMPRESSION_LEVEL = 0.4
_NOMINAL_BIT_RATE = struct.Struct("<48xi")  # In the first page.


def read_vorbis(link: BinaryIO, source: Recording) -> Iterator[Block]:
    """The audio of a file that holds one link of `source`."""
    order = np.argsort(_vorbis_order(source.channels))
    try:
        with SequentialSoundFile(link) as decoder:
            if (decoder.samplerate, decoder.channels) != (source.sample_rate, source.channels):
                raise FileError("changes its rate or channels from one link to the next; split it first")
            while len(block := decoder.read(source.block_frames, "float32", always_2d=True)):
                yield block[:, order]
    except soundfile.LibsndfileError as error:
        raise FileError("is a damaged Ogg Vorbis file") from error


def write_vorbis(file: BinaryIO, encoding: Encoding, channels: int, blocks: Iterable[Block]) -> None:
    order = _vorbis_order(channels)
    level = _compression_level(encoding.sample_rate, channels, encoding.bit_rate)
    try:
        with SequentialSoundFile(file, "w", **_layout(encoding.sample_rate, channels, level)) as encoder:
            for block in blocks:
                encoder.write(block[:, order])
    except soundfile.LibsndfileError as error:
        raise OSError(errno.EIO, "The Vorbis encoder could not write; the disk may be full") from error
    # libsndfile hides a failure to write a page, and a disk that is full stays so.
    end = file.seek(0, io.SEEK_END)
    file.write(bytes(1 << 16))
    file.truncate(end)


def _vorbis_order(channels: int) -> list[int]:
    return VORBIS_LAYOUTS[channels][1] if channels in VORBIS_LAYOUTS else list(range(channels))


@cache
def _compression_level(sample_rate: int, channels: int, bit_rate: int) -> float:
    """libsndfile takes a quality and no bit rate, so this asks it which quality gives that rate."""

    def nominal_bit_rate(level: float) -> int:
        header = io.BytesIO()
        with soundfile.SoundFile(header, "w", **_layout(sample_rate, channels, level)) as encoder:
            encoder.write([[0.0] * channels])
        return int(_NOMINAL_BIT_RATE.unpack_from(header.getvalue())[0])

    if nominal_bit_rate(_USUAL_COMPRESSION_LEVEL) <= 0:  # Above 50 kHz, Vorbis states none.
        return _USUAL_COMPRESSION_LEVEL
    place = bisect.bisect_left(_COMPRESSION_LEVELS, bit_rate, key=nominal_bit_rate)
    return _COMPRESSION_LEVELS[min(place, len(_COMPRESSION_LEVELS) - 1)]


def _layout(sample_rate: int, channels: int, level: float) -> dict[str, float | str]:
    return {
        "samplerate": sample_rate,
        "channels": channels,
        "format": "OGG",
        "subtype": "VORBIS",
        "compression_level": level,
    }
