"""libsndfile as the readers and writers use it. Plain WAV needs none of it."""

from typing import BinaryIO

import soundfile


class SequentialSoundFile(soundfile.SoundFile):  # type: ignore[misc]
    """libsndfile on an open file's descriptor, from its start.

    A Python file object would be called back, and callbacks swallow Ctrl-C and a full disk.
    """

    def __init__(self, file: BinaryIO, mode: str = "r", **layout: float | str) -> None:
        file.seek(0)
        super().__init__(file.fileno(), mode, closefd=False, **layout)

    def seekable(self) -> bool:
        """Stops soundfile from seeking after each read, which fails in GSM and in FLAC of unknown length."""
        return False
