"""The record of what each output was made from, by which a later run knows its own finished work.

A line is an output's stamp, a stamp of its input and recipe, and its figures as JSON. It is written
before the output takes its name, so no moment leaves an output without one. It describes contents, so
it stays true whatever happens next, and any number of runs may append to one ledger.
"""

import errno
import json
import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs
from xxhash import xxh3_128_hexdigest

from unet_fx.files.batch.results import Outcome, Status, skipped
from unet_fx.files.batch.task import Recipe, Task
from unet_fx.files.job import FileResult
from unet_fx.saving.partial import lock

LEDGER_NAME = ".unet-fx-ledger"
ALREADY_DONE = skipped("already done")

# A larger file is known by its start, size and times, so that resuming does not read an archive again.
_HASHED_BYTES = 4 << 20
_FIGURES = ("duration_s", "level_change_db", "clipped_samples", "notes")
# A full disk may have left half a line in front.
_LINE = re.compile(rb'.*([0-9a-f]{32}) ([0-9a-f]{32}) (\{(?:".*)?\})\n')
_OPEN_FOLDERS = 256
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Entry:
    """The line that a worker adds for one task."""

    def __init__(self, task: Task, output: Path, recipe: Recipe) -> None:
        self._is_in_folder, self._output_name = task.has_output_folder, output.name
        self._path = output.parent / LEDGER_NAME if self._is_in_folder else _private_ledger(output.parent)
        self._work_stamp = _work_stamp(task.source, recipe)  # First, in case the source changes.

    def record(self, output: BinaryIO, result: FileResult) -> None:
        figures = json.dumps({name: getattr(result, name) for name in _FIGURES})
        line = f"{_output_stamp(output, self._output_name)} {self._work_stamp} {figures}\n"
        try:
            self._append(line.encode())
        except OSError as error:
            # A colleague's ledger or a home that cannot be written costs only the means to resume.
            if self._is_in_folder and error.errno in _NO_ROOM:
                raise

    def _append(self, line: bytes) -> None:
        if not self._is_in_folder:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with open(self._path, "ab", opener=_open_ledger) as file:
            lock(file)  # Appending is not atomic on a network disk.
            file.write(line)


class Ledgers:
    """Answers from the ledgers of any folder, reading each line once."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._of_folder = lru_cache(_OPEN_FOLDERS)(_FolderLedger)

    def is_output(self, path: str) -> bool:
        """Whether some run, with any settings, wrote the file that is now at `path`."""
        path = self._absolute(path)
        folder, name = os.path.split(path)
        outputs = self._of_folder(folder).outputs
        with suppress(OSError):
            return bool(outputs) and _stamp_at(path, name) in outputs
        return False

    def finished_work(self, source: str, output: str) -> Outcome | None:
        """The outcome, if `output` is there and was made from `source` by this recipe."""
        output = self._absolute(output)
        folder, name = os.path.split(output)
        try:
            key = _stamp_at(output, name) + _work_stamp(self._absolute(source), self._recipe)
        except OSError:
            return None
        ledger = self._of_folder(folder)
        if key not in ledger.figures:
            ledger.read_new_lines()
        return _with_figures(ledger.figures[key]) if key in ledger.figures else None

    def _absolute(self, path: str) -> str:
        """Paths stay text here: making a `Path` takes as long as stamping a clip."""
        return os.path.join(self._recipe.working_folder, path)  # noqa: PTH118


class _FolderLedger:
    def __init__(self, folder: str) -> None:
        self.outputs: set[str] = set()
        self.figures: dict[str, bytes] = {}
        self._read_bytes = dict.fromkeys((Path(folder, LEDGER_NAME), _private_ledger(Path(folder))), 0)
        self.read_new_lines()

    def read_new_lines(self) -> None:
        for path in self._read_bytes:
            with suppress(OSError), open(path, "rb", opener=_open_ledger) as file:
                file.seek(self._read_bytes[path])
                for line in file:
                    if not line.endswith(b"\n"):
                        break  # It is still being written.
                    self._read_bytes[path] += len(line)
                    self._add(line)

    def _add(self, line: bytes) -> None:
        if match := _LINE.match(line):
            self.outputs.add(match[1].decode())
            self.figures[(match[1] + match[2]).decode()] = match[3]


def _with_figures(text: bytes) -> Outcome:
    try:
        line = json.loads(text.decode())
        figures: dict[str, Any] = {name: line[name] for name in _FIGURES} | {"notes": tuple(line["notes"])}
        return Outcome(Status.SKIPPED, ALREADY_DONE.cause, **figures)
    except (ValueError, TypeError, KeyError):  # The stamps are what counts.
        return ALREADY_DONE


def _private_ledger(folder: Path) -> Path:
    """For outputs that sit among the user's own files, where a ledger would be litter."""
    name = xxh3_128_hexdigest(os.fsencode(os.path.realpath(folder)))
    return platformdirs.user_state_path("unet-fx", appauthor=False) / "ledgers" / name


def _work_stamp(source: str, recipe: Recipe) -> str:
    with open(source, "rb", opener=_open_without_waiting) as file:
        return _stamp(file, recipe.fingerprint, "st_mtime_ns", "st_ctime_ns")


def _stamp_at(output: str, name: str) -> str:
    with open(output, "rb", opener=_open_without_waiting) as file:
        return _output_stamp(file, name)


def _output_stamp(file: BinaryIO, name: str) -> str:
    return _stamp(file, name, "st_mtime_ns")  # Taking its name changes a file's ctime.


def _stamp(file: BinaryIO, label: str, *time_fields: str) -> str:
    status = os.fstat(file.fileno())
    times_ns = [getattr(status, name) for name in time_fields if status.st_size > _HASHED_BYTES]
    file.seek(0)
    start = xxh3_128_hexdigest(file.read(min(status.st_size, _HASHED_BYTES)))
    return xxh3_128_hexdigest(ascii((label, status.st_size, times_ns, start)).encode())


def _open_ledger(path: str, flags: int) -> int:
    """A link planted as a ledger must not lead the writing to another file."""
    return _open_without_waiting(path, flags | getattr(os, "O_NOFOLLOW", 0))


def _open_without_waiting(path: str, flags: int) -> int:
    """Opening a pipe could otherwise wait for ever."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0), 0o666)
