"""Where an input's output goes."""

import os
import re
from pathlib import Path

PathLike = str | os.PathLike[str]

STANDARD_STREAM = "-"
_MARK = ".denoised"
_MARKED_NAME = re.compile(rf"(.+){re.escape(_MARK)}(\.[^.]+)?", re.DOTALL)


def names_folder(destination: PathLike) -> bool:
    """Whether `destination` is a folder, or by a closing slash or the lack of an extension asks for one."""
    text = os.fspath(destination)
    if text == STANDARD_STREAM:
        return False
    return text.endswith(("/", os.sep)) or not Path(text).suffix or os.path.isdir(text)  # noqa: PTH112


def output_path(source: PathLike, destination: PathLike | None) -> Path:
    if destination is not None:
        return Path(destination, _name_of(source)) if names_folder(destination) else Path(destination)
    source = Path(source)
    return (
        source if str(source) == STANDARD_STREAM else source.parent / f"{source.stem}{_MARK}{source.suffix}"
    )


def _name_of(path: PathLike) -> str:
    """As `Path(path).name`, which a batch would spend much of its planning on."""
    name = os.path.basename(path)  # noqa: PTH119
    return Path(path).name if name in ("", ".") else name


def named_folder(folder: Path) -> Path:
    """`folder` as a path that ends in its name, which `.` and `..` do not."""
    return folder.resolve() if folder.name in ("", "..") else folder


def default_output_folder(folder: Path) -> Path:
    return Path(f"{named_folder(folder)}{_MARK}")


def original_name(name: str) -> str | None:
    """The name of the file or folder whose output is called `name` by default."""
    match = _MARKED_NAME.fullmatch(name)
    return match[1] + (match[2] or "") if match else None
