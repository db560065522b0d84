"""What a worker is given: one task for each file, and one recipe for the batch."""

import os
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from unet_fx.errors import FileError
from unet_fx.files.batch.results import Outcome
from unet_fx.files.graphs import Graphs
from unet_fx.files.keep import Stretch
from unet_fx.files.naming import STANDARD_STREAM, output_path
from unet_fx.graph import Preset


@dataclass(frozen=True, slots=True)
class Task:
    """Its paths are text, which takes a fraction of a `Path`'s memory."""

    source: str
    destination: str | None  # As `denoise_file` takes it.
    mirrored_levels: int = 0  # How many of the output's folders stand for the source's.
    has_output_folder: bool = False
    size_bytes: int = 0
    overwrite: bool = False

    @property
    def output(self) -> Path:
        return output_path(self.source, self.destination)

    @property
    def is_piped(self) -> bool:
        return STANDARD_STREAM in (self.source, self.destination)

    def seen_from_here(self, working_folder: str) -> "Task":
        """With absolute paths, unless this process is in the folder that they are relative to."""
        with suppress(OSError):
            if self.is_piped or os.getcwd() == working_folder:  # noqa: PTH109
                return self
        place = partial(os.path.join, working_folder)
        return replace(
            self, source=place(self.source), destination=self.destination and place(self.destination)
        )


Finished = Generator[tuple[Task, Outcome], None, None]


def _working_folder() -> str:
    try:
        return os.getcwd()  # noqa: PTH109
    except OSError as error:
        raise FileError("the working folder no longer exists") from error


@dataclass(frozen=True)
class Recipe:
    preset: Preset
    keep: tuple[Stretch, ...]
    threads: int | None = None
    working_folder: str = field(default_factory=_working_folder)
    batch_id: str = field(default_factory=lambda: os.urandom(8).hex())

    @cached_property
    def graphs(self) -> Graphs:
        """Only for the process that does the work, since a graph cannot be pickled."""
        return Graphs(self.preset, self.threads)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that changes the sound."""
        return f"{self.preset.fingerprint()} {sorted(self.keep)}"
