"""Folders of recordings, read as mono at 16 kHz a few minutes at a time."""

import logging
import random
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice, permutations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unet_fx.contract import Samples
from unet_fx.errors import FileError
from unet_fx.files.batch.scan import scan
from unet_fx.files.cores import usable_cores
from unet_fx.files.reading import read_blocks
from unet_fx.training.spectra import RATE_HZ

STRETCH_SAMPLES = 300 * RATE_HZ  # In all of a file's channels.
MAX_THREADS = 16  # Each holds two open files, and a stretch of each.

_log = logging.getLogger(__package__)


class Place(NamedTuple):
    """A stretch of a folder, by the numbers of its file and of the stretch within that."""

    file: int = 0
    stretch: int = 0


class Recordings:
    """The audio files under a folder, or one file, in an order that only the seed and their names decide."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder
        self.paths = [folder] if folder.is_file() else list(_files_under(folder))
        self._unreadable: set[Path] = set()
        if not self.paths:
            raise FileError(f"{folder}: holds no audio files")
        random.Random(seed).shuffle(self.paths)

    def stretches(self, start: Place = Place()) -> Iterator[tuple[Place, Samples]]:  # noqa: B008
        """From `start` to the last file. Threads decode the next files' first stretches meanwhile."""
        threads = min(usable_cores(), MAX_THREADS)
        paths = iter(self.paths[start.file :])
        ahead: deque[Future[Iterator[Samples]]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for file in range(start.file, len(self.paths)):
                ahead.extend(
                    pool.submit(self._begun, path) for path in islice(paths, 2 * threads - len(ahead))
                )
                for stretch, samples in enumerate(ahead.popleft().result()):
                    if Place(file, stretch) >= start:
                        yield Place(file, stretch), samples

    def _begun(self, path: Path) -> Iterator[Samples]:
        stretches = self._read(path)
        return chain(list(islice(stretches, 1)), stretches)

    def _read(self, path: Path) -> Generator[Samples, None, None]:
        try:
            yield from _stretches(path)
        except FileError as error:
            if path not in self._unreadable:
                self._unreadable.add(path)
                _log.warning("left out %s", error)


def check_folders(speech: Sequence[Path], noise: Sequence[Path], rooms: Sequence[Path]) -> None:
    """Before any is read, which can take minutes. The paths are resolved."""
    for folder in (*speech, *noise, *rooms):
        if not folder.exists():
            raise FileError(f"{folder}: no such folder or file")
    kinds = {"speech": speech, "noise": noise, "room responses": rooms}
    for inner_kind, outer_kind in permutations(kinds, 2):
        for inner, outer in product(kinds[inner_kind], kinds[outer_kind]):
            if inner.is_relative_to(outer):
                raise FileError(
                    f"{inner}: the {inner_kind} would be taken for {outer_kind} too, as part of {outer}"
                )


def _files_under(folder: Path) -> Iterator[Path]:
    for found in scan(folder, ()):
        if found.outcome:
            _log.warning("left out %s: %s", found.path, found.outcome.cause)
        else:
            yield Path(found.path)


def _stretches(path: Path) -> Iterator[Samples]:
    blocks, count = [], 0
    for block in read_blocks(path, RATE_HZ):
        blocks.append(block)
        if (count := count + block.size) >= STRETCH_SAMPLES:
            yield _loudest_channel(blocks)
            blocks, count = [], 0
    if count:
        yield _loudest_channel(blocks)


def _loudest_channel(blocks: list[Samples]) -> Samples:
    """A mix of several can cancel, and the first may be an input with nothing plugged in."""
    powers = sum(block.shape[1] * block.var(axis=1, dtype=np.float64) for block in blocks if block.size)
    channel = np.argmax(powers)
    return np.concatenate([block[channel] for block in blocks])
