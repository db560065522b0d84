"""What every container's reader offers, and what every writer is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from unet_fx.errors import FileError
from unet_fx.files.samples import Block, SampleType
from unet_fx.files.tags.metadata import Metadata

# Smaller blocks cost time in calls; larger ones gain nothing.
_BLOCK_SAMPLES = 65_536
CUT_SHORT = "the file is cut short; the audio that is there was denoised"


class NoAudioError(FileError):
    """A file has no audio track, or no samples."""


@dataclass
class Report:
    """What the user should hear about one file, gathered while it is read and written."""

    notes: list[str] = field(default_factory=list)
    clipped_samples: int = 0

    def note_sample_type(self, was: object, now: object) -> None:
        if str(was) != str(now):
            self.notes.append(f"its {was} samples were written as {now}")

    def note_left_out(self, container: str, names: Iterable[str]) -> None:
        if listed := ", ".join(dict.fromkeys(names)):
            self.notes.append(f"not kept in {container}: {listed}")


class Recording(ABC):
    """An open audio file, or one track of it.

    Reading raises `FileError` with the cause alone; the caller names the file.
    """

    file: BinaryIO  # Unbuffered, because libsndfile shares its position.
    sample_rate: int
    channels: int
    sample_type: SampleType  # For a lossy codec, what a conversion to plain samples should use.
    frames: int | None = None  # None when only reading to the end will tell.
    is_piped = False
    start_s: float = 0  # In a video, the sound may start after the picture.

    @abstractmethod
    def blocks(self) -> Generator[Block, None, None]:
        """All the audio, once, from start to end."""

    @abstractmethod
    def metadata(self) -> Metadata:
        """What a conversion can carry over, and what it cannot."""

    @abstractmethod
    def channel_mask(self) -> int | None:
        """The loudspeakers, as WAV numbers them, where the file names them."""

    def other_tracks(self) -> list[str]:
        """In words, what a container of one audio track leaves behind."""
        return []

    @property
    def expected_duration_s(self) -> float:
        return (self.expected_frames or 0) / self.sample_rate

    @property
    def expected_frames(self) -> int | None:
        """The length for a progress bar, which may be an estimate."""
        return self.frames

    @property
    def block_frames(self) -> int:
        return max(1, _BLOCK_SAMPLES // self.channels)


# What a writer calls, once for each track that it writes, to get that track's denoised audio.
Denoised = Callable[[Recording], Iterator[Block]]
