"""Gives each file that a batch's inputs stand for its place in the output."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from unet_fx.errors import SettingError
from unet_fx.files.batch.results import failed
from unet_fx.files.batch.scan import UNREAD, Found, scan
from unet_fx.files.batch.task import Task
from unet_fx.files.containers import container_named_by
from unet_fx.files.naming import (
    STANDARD_STREAM,
    default_output_folder,
    named_folder,
    names_folder,
    original_name,
)


def is_one_file(inputs: Sequence[str]) -> bool:
    return len(inputs) == 1 and not _is_folder(inputs[0])


def checked_destination(inputs: Sequence[str], destination: str | None) -> str | None:
    """`destination` as `denoise_file` takes it, with a closing slash if it is a folder."""
    if destination == "" or "" in inputs:
        raise SettingError("an input or an output cannot have an empty name")
    if STANDARD_STREAM in (*inputs, destination):
        if not is_one_file(inputs):
            raise SettingError("- stands for one file, so it cannot go with a folder or several inputs")
        if inputs[0] == STANDARD_STREAM and destination and names_folder(destination):
            raise SettingError(f"standard input has no name to keep in the folder {destination}; name a file")
        return destination
    if destination is None:
        return None
    if not names_folder(destination):
        if is_one_file(inputs):
            return destination
        if container_named_by(Path(destination)):
            raise SettingError(f"the output {destination} is one file, and these inputs need a folder")
    if not is_one_file(inputs) and os.path.lexists(destination) and not _is_folder(destination):
        raise SettingError(f"the output {destination} exists and is not a folder")
    return _as_folder(Path(destination))


def _output_folder(top: str, inputs: Sequence[str], destination: str | None) -> Path:
    """One folder's files go straight into `destination`. Among other inputs it keeps its name there."""
    if destination is None:
        return default_output_folder(Path(top))
    folder = Path(destination) if len(inputs) == 1 else Path(destination, named_folder(Path(top)).name)
    if os.path.realpath(folder) == os.path.realpath(top):
        raise SettingError(f"the output folder {folder} is the input folder itself")
    return folder


def targets(inputs: Sequence[str], destination: str | None) -> Iterator[tuple[Found, Task]]:
    names = set(inputs)
    for name in inputs:
        if not _is_folder(name):
            has_output_folder = destination is not None and len(inputs) > 1
            found = Found(name, is_named_as_output=original_name(name) in names)  # As *.wav finds them.
            yield found, Task(name, destination, has_output_folder=has_output_folder)
            continue
        top = _output_folder(name, inputs, destination)
        folders, mirror, is_empty = None, "", True
        for found in scan(Path(name), (top, Path(destination or top))):
            if found.folders != folders:
                folders, mirror = found.folders, _as_folder(top.joinpath(*found.folders))
            is_empty = is_empty and found.outcome in UNREAD.values()
            yield found, Task(found.path, mirror, len(found.folders) + 1, has_output_folder=True)
        if is_empty:
            cause = "holds no audio files" + ("" if folders is None else " of a supported format")
            yield Found(name, outcome=failed(cause)), Task(name, None)


def _is_folder(name: str) -> bool:
    return name != STANDARD_STREAM and os.path.isdir(name)  # noqa: PTH112 (`Path.is_dir` raises on some names)


def _as_folder(path: Path) -> str:
    return str(path).rstrip(os.sep) + os.sep
