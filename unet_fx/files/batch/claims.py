"""Keeps what one run writes off all of its inputs, and its outputs off each other."""

import os
import unicodedata
from functools import lru_cache
from pathlib import Path


class Claims:
    def __init__(self) -> None:
        self._inputs: set[int] = set()
        self._sources: dict[str, str] = {}  # By their outputs' keys.
        self._real_folder = lru_cache(os.path.realpath)

    def protect(self, source: os.stat_result) -> None:
        self._inputs.add(_identity(source))

    def is_input(self, path: str | Path) -> bool:
        """The inode sees through links and case-blind disks."""
        try:
            return _identity(os.stat(path)) in self._inputs  # noqa: PTH116
        except OSError:
            return False

    def claim(self, output: str | Path, source: str) -> str | None:
        """Give `output` to `source`, or else name the source that already has it."""
        key = self._key(output)
        rival = self._sources.get(key)
        self._sources.setdefault(key, source)
        return rival

    def _key(self, output: str | Path) -> str:
        """Two spellings of a new name pass on a case-blind disk. There the second finds the name taken."""
        folder, name = os.path.split(output)
        name = f"{self._real_folder(folder)}{os.sep}{name}"
        try:
            return f"{_identity(os.lstat(output))} {unicodedata.normalize('NFC', name).casefold()}"
        except OSError:
            return name


def _identity(status: os.stat_result) -> int:
    return status.st_ino << 64 | status.st_dev
