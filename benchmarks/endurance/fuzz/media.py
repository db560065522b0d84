"""FLAC, Ogg, MP3, MP4 and Matroska files with their tags: denoised, converted and played from the middle."""

import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random

import unet_fx
from benchmarks.endurance.fuzz import refusable
from benchmarks.endurance.fuzz.media_seeds import write_seeds
from benchmarks.endurance.fuzz.media_trees import changed_structure
from benchmarks.endurance.fuzz.mutations import BLIND_SHARE, blindly
from unet_fx.files.containers import CONTAINERS
from unet_fx.files.job import FileResult, opened
from unet_fx.files.media.gaps import CUT, FILLED
from unet_fx.files.recording import Report
from unet_fx.files.seekable import SeekableAudio

SCRATCH = tempfile.TemporaryDirectory(prefix="unet-fx-fuzz-")
SEEK_EVERY = 4
MAX_PADDING_S = 0.2  # A lossy codec may fill its last packet.


def seeds() -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        yield from (path.read_bytes() for path in write_seeds(Path(folder)))


def mutate(contents: bytes, random: Random) -> bytes:
    return blindly(contents) if random.random() < BLIND_SHARE else changed_structure(contents, random)


def check(contents: bytes) -> None:
    turn, place = divmod(zlib.crc32(contents), len(CONTAINERS))
    # This name lets in an MP3 that starts in mid-frame.
    with _alone(contents, "source.mp3") as source:
        if not turn % SEEK_EVERY:
            with refusable():
                _play(source)
        with opened(source, Report()):
            pass  # A seed must get this far, though not every container can hold it.
        with refusable():
            _denoise(source, source.suffix)  # A source's own extension keeps its container.
    with _alone(contents, "source") as source, refusable():
        _denoise(source, CONTAINERS[place].suffixes[0])


@contextmanager
def _alone(contents: bytes, name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=SCRATCH.name) as folder:
        Path(folder, name).write_bytes(contents)
        try:
            yield Path(folder, name)
        finally:
            assert [path.name for path in Path(folder).iterdir()] == [name], "a file is left behind"


def _denoise(source: Path, suffix: str) -> None:
    result = unet_fx.denoise_file(source, source.with_name(f"output{suffix}"), threads=1)
    try:
        _read_back(result)
    finally:
        result.destination.unlink()


def _play(source: Path) -> None:
    with closing(SeekableAudio(source)) as audio:
        for _ in audio.blocks_from(audio.frames * 3 // 4):
            pass


def _read_back(result: FileResult) -> None:
    try:
        with opened(result.destination, Report()) as (_, recording, _):
            duration_s = sum(map(len, recording.blocks())) / recording.sample_rate
            recording.metadata()
    except unet_fx.FileError as error:
        raise AssertionError("the output cannot be read") from error
    assert recording.channels == result.channels, "the output has other channels"
    assert duration_s <= result.duration_s + MAX_PADDING_S or FILLED in result.notes, "the output is longer"
    assert duration_s >= result.duration_s - MAX_PADDING_S or CUT in result.notes, "the output is shorter"
