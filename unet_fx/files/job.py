"""Denoising one file: a reader, a graph for each track and a writer, joined block by block."""

import os
import stat
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO, Unpack

from unet_fx.errors import AudioError, FileError, UnetFxWarning
from unet_fx.files.containers import WAV, Container, Writer, container_of, output_container
from unet_fx.files.failures import os_errors_as
from unet_fx.files.graphs import Graphs
from unet_fx.files.keep import Stretch, StretchLike, format_stretch, merged, parse_stretches
from unet_fx.files.naming import STANDARD_STREAM, PathLike, names_folder, output_path
from unet_fx.files.recording import NoAudioError, Recording, Report
from unet_fx.files.samples import Block
from unet_fx.files.track import NO_AUDIO, ProgressCallback, TrackJob
from unet_fx.files.uncompressed.wav_pipe import PipedWavRecording
from unet_fx.files.uncompressed.wav_writer import pipe_wav
from unet_fx.graph import Preset, resolve_preset
from unet_fx.saving.access import EVERYONE, allowed_mode
from unet_fx.saving.output import atomic_output
from unet_fx.saving.partial import clear_leftovers_now_and_then
from unet_fx.settings import SettingKeywords

__all__ = ["FileJob", "FileResult", "ProgressCallback", "denoise_file", "opened"]

_MAX_NAMED_STRETCHES = 10


@dataclass(frozen=True)
class FileResult:
    """What `denoise_file` did. `notes` holds a line for each thing that deserves the user's attention.

    The rate, channels, length and level are those of the first audio track.
    """

    source: Path
    destination: Path
    sample_rate: int
    channels: int
    frames: int
    clipped_samples: int
    invalid_samples: int
    level_change_db: float
    removed_stretches: tuple[Stretch, ...]  # Loud going in and nearly gone coming out, as music is.
    notes: tuple[str, ...]

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate


def denoise_file(
    source: PathLike,
    destination: PathLike | None = None,
    *,
    preset: Preset | PathLike | None = None,
    keep: Sequence[StretchLike] = (),
    overwrite: bool = False,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **settings: Unpack[SettingKeywords],
) -> FileResult:
    """Denoise a recording or a video's sound, keeping its format, length and metadata.

    Args:
        source: The recording, which is never written to, or "-" for WAV from standard input.
        destination: A file, whose extension may ask for another format; a folder; or "-" for WAV to
            standard output. By default `talk.wav` becomes `talk.denoised.wav` beside it.
        preset: A `Preset`, or a name or path of one. `settings` override its own.
        keep: Stretches to leave undenoised: (start_s, end_s) pairs, or strings such as "0:00-0:30".
        overwrite: Whether to replace an existing output.
        threads: How many cores to use. By default, all that the process may.
        progress: Called after each block with the frames done and the total, which is None if the
            file does not state it. An exception raised there cancels the job.
        settings: As for `Settings`.

    Raises:
        FileError: The source cannot be read or the output cannot be written. No output is left.

    Each of the result's notes is also given as a `UnetFxWarning`.
    """
    source = Path(source)
    job = FileJob(Graphs(resolve_preset(preset, settings), threads), parse_stretches(keep), progress)
    if str(output := output_path(source, destination)) != STANDARD_STREAM:
        clear_leftovers_now_and_then(output.parent)
    try:
        result = job.run(
            source, output, overwrite, makes_folder=destination is not None and names_folder(destination)
        )
    except (FileError, AudioError) as error:
        kind = NoAudioError if isinstance(error, NoAudioError) else FileError
        raise kind(f"{source}: {error}") from error
    for note in result.notes:
        warnings.warn(f"{source}: {note}", UnetFxWarning, stacklevel=2)
    return result


class FileJob:
    """What `denoise_file` and a batch share. Its errors do not name the source."""

    def __init__(self, graphs: Graphs, keep: Sequence[Stretch], progress: ProgressCallback | None) -> None:
        self._graphs, self._keep, self._progress = graphs, keep, progress
        self._report = Report()
        self._tracks: list[TrackJob] = []

    def run(
        self,
        source: Path,
        output: Path,
        overwrite: bool,
        makes_folder: bool,
        before_naming: Callable[[BinaryIO, FileResult], object] | None = None,
    ) -> FileResult:
        """`before_naming` is given the whole output while it is still hidden."""
        with opened(source, self._report) as (content, recording, status):
            if recording.frames == 0:
                raise NoAudioError(NO_AUDIO)
            self._add_track(recording)  # Now, so that a preset that cannot run makes no folder.
            if str(output) == STANDARD_STREAM:
                with os_errors_as("cannot write to standard output"):
                    pipe = _bytes_of(sys.stdout)
                    if status and _is_same_file(pipe, status):
                        raise FileError("standard output is the input itself")
                    self._write(pipe_wav, pipe, has_codecs=content is not WAV)
                    pipe.flush()
                result = self._result(source, output)
            else:
                container = output_container(source, content, output, self._report)
                with os_errors_as(f"cannot write {output}"):
                    folder = output.parent
                    if makes_folder and not folder.exists():
                        folder.mkdir(parents=True, exist_ok=True)
                    is_piped = str(source) == STANDARD_STREAM
                    allowed = EVERYONE if is_piped else allowed_mode(source, folder)
                    with atomic_output(output, status, overwrite=overwrite, allowed_mode=allowed) as partial:
                        self._write(container.write, partial, has_codecs=not content is container is WAV)
                        result = self._result(source, output)
                        if before_naming:
                            partial.flush()
                            before_naming(partial, result)
        self._graphs.give_back(self._tracks[0].graph)
        return result

    def _add_track(self, track: Recording) -> TrackJob:
        self._tracks.append(TrackJob(track, self._graphs, self._keep))
        return self._tracks[-1]

    def _write(self, write: Writer, file: BinaryIO, has_codecs: bool) -> None:
        first = self._tracks[0]

        def denoised(track: Recording) -> Iterator[Block]:
            job, progress = (
                (first, self._progress) if track is first.track else (self._add_track(track), None)
            )
            return running.enter_context(closing(job.blocks(progress, has_codecs)))

        with ExitStack() as running:
            write(file, first.track, denoised, self._report)

    def _result(self, source: Path, output: Path) -> FileResult:
        first, report = self._tracks[0], self._report
        invalid_samples = sum(track.graph.invalid_samples for track in self._tracks)
        removed = merged(stretch for track in self._tracks for stretch in track.removed_stretches())
        notes = [*report.notes, *first.notes_on_keep()]
        if invalid_samples:
            notes.append(f"NaN, infinite or huge samples taken as zero: {invalid_samples}")
        if report.clipped_samples:
            notes.append(f"samples clipped at full scale: {report.clipped_samples}")
        if removed:
            notes.append(_note_on_removed(removed))
        return FileResult(
            source=source,
            destination=output,
            sample_rate=first.track.sample_rate,
            channels=first.track.channels,
            frames=first.frames,
            clipped_samples=report.clipped_samples,
            invalid_samples=invalid_samples,
            level_change_db=first.level_change_db(),
            removed_stretches=removed,
            notes=tuple(dict.fromkeys(notes)),
        )


def _note_on_removed(stretches: Sequence[Stretch]) -> str:
    flags = " ".join(f"--keep {format_stretch(stretch)}" for stretch in stretches[:_MAX_NAMED_STRETCHES])
    more = len(stretches) - _MAX_NAMED_STRETCHES
    note = f"loud sound was removed as noise; if it was music, keep it with {flags}"
    return f"{note} (and {more} more)" if more > 0 else note


@contextmanager
def opened(source: Path, report: Report) -> Iterator[tuple[Container, Recording, os.stat_result | None]]:
    """The source's container and audio, and its status if it is a file."""
    with ExitStack() as stack:
        with os_errors_as("cannot be read"):
            if str(source) == STANDARD_STREAM:
                file, content = _bytes_of(sys.stdin), WAV
                recording: Recording = PipedWavRecording(file, report)
            else:
                file = stack.enter_context(open_file(source))
                content = container_of(file)
                recording = content.read(file, report)
            status = os.fstat(file.fileno())
        yield content, recording, status if stat.S_ISREG(status.st_mode) else None


def _bytes_of(standard_stream: TextIO | None) -> BinaryIO:
    if standard_stream is None:
        raise OSError("it is closed")
    return standard_stream.buffer


def _is_same_file(file: BinaryIO, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), status)
    except OSError:  # A caller's own stream may have no descriptor.
        return False


def open_file(source: Path) -> BinaryIO:
    mode = source.stat().st_mode
    if stat.S_ISDIR(mode):
        raise FileError("is a folder; name the files in it")
    if not stat.S_ISREG(mode):  # Opening a pipe could wait for ever.
        raise FileError("is a pipe or a device, not a file; - reads WAV from standard input")
    return source.open("rb", buffering=0)
