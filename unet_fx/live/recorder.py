"""`Recorder`: writes live sound to a file, on a thread of its own so that a slow disk is not heard."""

import os
import threading
from collections import deque
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from unet_fx.contract import Samples
from unet_fx.errors import FileError
from unet_fx.files.failures import os_errors_as
from unet_fx.files.libsndfile import SequentialSoundFile
from unet_fx.saving import save_whole
from unet_fx.saving.output import check_free

# Float keeps a peak that an effect has pushed over full scale.
FORMATS = {".wav": ("RF64", "FLOAT"), ".flac": ("FLAC", "PCM_24")}
_WRITE_EVERY_S = 0.25
# libsndfile's commands, which soundfile does not wrap: keep the header true, and be plain WAV under 4 GB.
_UPDATE_HEADER_AUTO, _RF64_AUTO_DOWNGRADE = 0x1061, 0x1210


class Recorder:
    """A take cannot be made again. So, unlike other outputs, it grows under its own name, and is playable
    however the program ends. The file is made with the first sound, and a failure becomes `error`.
    """

    def __init__(self, path: Path, *, overwrite: bool = False) -> None:
        if path.suffix.lower() not in FORMATS:
            raise FileError(f"cannot record to {path}: its name must end in {' or '.join(FORMATS)}")
        with os_errors_as(f"cannot record to {path}"):
            check_free(path, None, overwrite)
            if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
                raise FileError(f"cannot record to {path}: its folder is missing or read-only")
        self.path, self._overwrite = path, overwrite
        self.seconds = 0.0  # That are in the file.
        self.error: FileError | None = None
        self._blocks: deque[Samples] = deque()
        self._thread: threading.Thread | None = None
        self._closing, self._lock = threading.Event(), threading.Lock()

    def add(self, block: Samples, sample_rate: float) -> None:
        with self._lock:
            if self.error or self._closing.is_set():
                return
            self._blocks.append(block)
            if not self._thread:
                layout = round(sample_rate), len(block)
                self._thread = threading.Thread(target=self._run, args=layout, name="unet-fx recorder")
                self._thread.daemon = False  # So that it finishes the file, even as Python exits.
                self._thread.start()

    def close(self) -> None:
        """Waits for the disk."""
        with self._lock:
            self._closing.set()
        if self._thread:
            self._thread.join()

    def _run(self, sample_rate: int, channels: int) -> None:
        try:
            with os_errors_as(f"cannot write {self.path}"):
                save_whole(self.path, b"", overwrite=self._overwrite)
                with self.path.open("r+b", buffering=0) as file:
                    self._write(file, sample_rate, channels)
                    os.fsync(file.fileno())
        except FileError as error:
            self.error = error
        except (soundfile.SoundFileError, AssertionError):  # soundfile asserts that a write was whole.
            self.error = FileError(
                f"cannot write {self.path}: the disk may be full; what was written is kept"
            )

    def _write(self, file: BinaryIO, sample_rate: int, channels: int) -> None:
        container, subtype = FORMATS[self.path.suffix.lower()]
        with SequentialSoundFile(
            file, "w", samplerate=sample_rate, channels=channels, format=container, subtype=subtype
        ) as sound:
            for command in (_RF64_AUTO_DOWNGRADE, _UPDATE_HEADER_AUTO) if container == "RF64" else ():
                soundfile._snd.sf_command(sound._file, command, soundfile._ffi.NULL, True)
            last = False
            while not last:
                last = self._closing.wait(_WRITE_EVERY_S) or not threading.main_thread().is_alive()
                if blocks := [self._blocks.popleft() for _ in range(len(self._blocks))]:
                    frames = np.concatenate(blocks, axis=1).T
                    sound.write(frames)
                    self.seconds += len(frames) / sample_rate
