"""The containers that are read and written, and the choice between them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, cast

from unet_fx.errors import FileError
from unet_fx.files.media import targets
from unet_fx.files.recording import Denoised, Recording, Report
from unet_fx.files.uncompressed import apple
from unet_fx.files.uncompressed.wav_pipe import WAV_SIGNATURE
from unet_fx.files.uncompressed.wav_reader import WavRecording
from unet_fx.files.uncompressed.wav_writer import write_wav

Reader = Callable[[BinaryIO, Report], Recording]
Writer = Callable[[BinaryIO, Recording, Denoised, Report], None]

_SIGNATURE_BYTES = 128


@dataclass(frozen=True)
class Container:
    name: str
    family: str  # Containers that differ in little but name, such as m4a and MP4, share one.
    suffixes: tuple[str, ...]  # The usual one first.
    signature: bytes | None  # A regular expression for the first bytes; None if a relative stands for it.
    read: Reader
    write: Writer
    may_follow_id3: bool = False


def _media(target: targets.Target, module: str, suffixes: str, signature: bytes | None = None) -> Container:
    """A container whose module, and with it FFmpeg, is loaded when it is first used."""
    module = f"unet_fx.files.media.{module}"

    def read(file: BinaryIO, report: Report) -> Recording:
        return cast(Recording, import_module(module).read(file, report))

    def write(file: BinaryIO, source: Recording, denoised: Denoised, report: Report) -> None:
        import_module(module).write(target, file, source, denoised, report)

    may_follow_id3 = target is targets.MP3
    return Container(
        target.name, target.demuxer, (*suffixes.split(),), signature, read, write, may_follow_id3
    )


def _read_flac(file: BinaryIO, report: Report) -> Recording:
    from unet_fx.files.flac.reader import FlacRecording  # Late, as a WAV file needs none of its libraries.

    return FlacRecording(file, report)


def _write_flac(file: BinaryIO, source: Recording, denoised: Denoised, report: Report) -> None:
    from unet_fx.files.flac.writer import write_flac

    write_flac(file, source, denoised, report)


def _apple(target: targets.Target, suffixes: tuple[str, ...], signature: bytes) -> Container:
    return Container(
        target.name, target.demuxer, suffixes, signature, apple.read, partial(apple.write, target)
    )


WAV = Container("WAV", "wav", (".wav", ".wave", ".bwf", ".rf64"), WAV_SIGNATURE, WavRecording, write_wav)
MP3 = _media(targets.MP3, "mp3", ".mp3", rb"\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd][\x00-\xef]")
CONTAINERS = (
    WAV,
    Container("FLAC", "flac", (".flac",), rb"fLaC", _read_flac, _write_flac, may_follow_id3=True),
    _apple(targets.AIFF, (".aiff", ".aif", ".aifc"), rb"FORM....AIF[FC]"),
    _apple(targets.CAF, (".caf",), rb"caff\x00\x01"),
    _media(targets.OGG, "ogg", ".ogg .oga", rb"OggS"),
    _media(targets.OPUS, "ogg", ".opus"),
    _media(targets.MOV, "mp4", ".mov", rb"....(ftypqt  |moov|mdat|wide)"),
    _media(targets.MP4, "mp4", ".mp4 .m4v .3gp", rb"....ftyp"),
    _media(targets.M4A, "mp4", ".m4a .m4b"),
    _media(targets.WEBM, "matroska", ".webm", rb"\x1a\x45\xdf\xa3.{,64}webm"),
    _media(targets.MKV, "matroska", ".mkv", rb"\x1a\x45\xdf\xa3"),
    _media(targets.MKA, "matroska", ".mka"),
    MP3,
)
AUDIO_SUFFIXES = frozenset(suffix for container in CONTAINERS for suffix in container.suffixes)


def container_of(file: BinaryIO) -> Container:
    """The container that `file` is, whatever its name."""
    offset = file.seek(0)
    if (start := file.read(_SIGNATURE_BYTES)).startswith(b"ID3"):
        from unet_fx.files.tags import id3

        offset = file.seek(id3.leading_bytes(file))
        start = file.read(_SIGNATURE_BYTES)
    for container in CONTAINERS:
        may_be_here = container.may_follow_id3 or not offset
        if may_be_here and container.signature and re.match(container.signature, start, re.DOTALL):
            return container
    if not start and not offset:
        raise FileError("is empty")
    if container_named_by(Path(file.name)) is MP3 and _holds_mpeg_frames(file):
        return MP3
    names = ", ".join(dict.fromkeys(container.name for container in CONTAINERS))
    raise FileError(f"unknown format: it is none of {names}")


def _holds_mpeg_frames(file: BinaryIO) -> bool:
    """A capture of a radio stream starts in mid-frame, so it has no signature."""
    from mutagen.mp3 import HeaderNotFoundError, MPEGInfo

    file.seek(0)
    try:
        return not MPEGInfo(file).sketchy
    except HeaderNotFoundError:
        return False


def container_named_by(path: Path) -> Container | None:
    return next((container for container in CONTAINERS if path.suffix.lower() in container.suffixes), None)


def output_container(source: Path, content: Container, destination: Path, report: Report) -> Container:
    """Another extension converts. The source's own extension keeps its container, even if it misnames it."""
    named = container_named_by(destination)
    # A name with no extension, such as "talk", has the output "talk.denoised".
    if destination.suffix.lower() == source.suffix.lower() or (not named and destination.stem == source.name):
        if source.suffix and not (named and named.family == content.family):
            report.notes.append(f"it is {content.name} despite its extension, and so is the output")
        return content
    if not named:
        suffixes = " ".join(container.suffixes[0] for container in CONTAINERS)
        raise FileError(f"cannot write {destination}: an output's name must end in one of {suffixes}")
    return named
