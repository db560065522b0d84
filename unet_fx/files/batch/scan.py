"""Finds the recordings in a folder, at any depth."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from unet_fx.files.batch.results import Outcome, failed, skipped, unreadable
from unet_fx.files.containers import AUDIO_SUFFIXES
from unet_fx.files.naming import original_name

MAX_LEVELS = 100
# Sound that the user may well expect among the outputs, unlike a folder's pictures and text.
_UNREAD_SUFFIXES = ".aac .ac3 .amr .ape .au .avi .dsf .flv .m2ts .mpeg .mpg .w64 .wma .wmv .wv"
UNREAD = {suffix: skipped(f"{suffix} is not supported") for suffix in _UNREAD_SUFFIXES.split()}


@dataclass(frozen=True, slots=True)
class Found:
    """A recording, or else a file or folder with the reason why it is left out."""

    path: str
    folders: tuple[str, ...] = ()  # From the top down to it.
    is_named_as_output: bool = False  # As talk.denoised.wav beside talk.wav is, or all in such a folder.
    is_in_output_folder: bool = False  # As `clean` is for `denoise . -o clean`.
    outcome: Outcome | None = None


def scan(top: Path, output_folders: Iterable[Path]) -> Iterator[Found]:
    """In order of name, but linked folders last, so that a folder's own name wins over a link to it."""
    searched: set[tuple[int, int]] = set()
    real_output_folders = {*map(os.path.realpath, output_folders)} - {os.path.realpath(top)}
    waiting = deque([Found(str(top))])
    while waiting:
        folder = waiting.popleft()
        try:
            entries = _entries(folder, searched)
        except OSError as error:
            entries = unreadable(error)
        if isinstance(entries, Outcome):
            yield Found(folder.path, outcome=entries)
            continue
        names = {entry.name for entry in entries}
        is_in_output_folder = (
            folder.is_in_output_folder or os.path.realpath(folder.path) in real_output_folders
        )
        subfolders: list[Found] = []
        for entry in entries:
            path = entry.name if folder.path == os.curdir else entry.path
            is_named_as_output = folder.is_named_as_output or original_name(entry.name) in names
            if not _is_folder(entry):
                if (suffix := _suffix(entry.name)) in AUDIO_SUFFIXES:
                    yield Found(path, folder.folders, is_named_as_output, is_in_output_folder)
                elif suffix in UNREAD:
                    yield Found(path, folder.folders, outcome=UNREAD[suffix])
            elif not entry.name.startswith("."):
                subfolder = Found(
                    path, (*folder.folders, entry.name), is_named_as_output, is_in_output_folder
                )
                (waiting if entry.is_symlink() else subfolders).append(subfolder)
        waiting.extendleft(reversed(subfolders))


def _entries(folder: Found, searched: set[tuple[int, int]]) -> list[os.DirEntry[str]] | Outcome:
    path = Path(folder.path)
    status = path.stat()
    if len(folder.folders) > MAX_LEVELS:
        return failed(f"is more than {MAX_LEVELS} folders deep")
    if (status.st_dev, status.st_ino) in searched or (folder.folders and _leads_up(path)):
        return skipped("a link to a folder that is already searched, or above it")
    searched.add((status.st_dev, status.st_ino))
    with os.scandir(path) as entries:
        return sorted(entries, key=lambda entry: entry.name)


def _leads_up(path: Path) -> bool:
    return path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve())


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # Such as a link to itself.
        return False


def _suffix(name: str) -> str:
    """macOS leaves a `._` file, which is no audio, beside each file on a foreign disk."""
    return "" if name.startswith("._") else os.path.splitext(name)[1].lower()  # noqa: PTH122
