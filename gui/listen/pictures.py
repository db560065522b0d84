"""`Pictures`: keeps sketches of a recording up to date, the visible stretch first and then the whole."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from unet_fx.files.excerpt import Excerpt
from unet_fx.files.keep import Stretch
from unet_fx.files.levels import Meter, removed_stretches
from unet_fx.files.seekable import SeekableAudio
from unet_fx.graph import Graph, Preset
from unet_fx.gui.editing.editor import PresetEditor
from unet_fx.gui.listen.document import Document
from unet_fx.gui.listen.sketch import Sketch
from unet_fx.gui.workers import Job, raise_if_cancelled, start_job
from unet_fx.live.following import plugins_on_their_thread

_WHOLE_COLUMNS = 8192
_DETAIL_COLUMNS = 1600
_SETTLE_MS = 80  # While a slider is dragged, the picture starts again this often at most.
_REPAINT_MS = 100
_PATIENCE_S = 1
_LEAD_IN_S = 0.025  # A sketch's abrupt start looks like a click, so it lies out of view.
_STEP_FRAMES = 1 << 15

Callback = Callable[[Any], object]


@dataclass
class Layers:
    """The sketches of one signal. Each is drawn over the last, so an old one shows until it is replaced."""

    wholes: list[Sketch] = field(default_factory=list)
    details: list[Sketch] = field(default_factory=list)
    whole_is_current = False
    detailed_view: Stretch | None = None

    def __iter__(self) -> Iterator[Sketch]:
        return iter(self.wholes + self.details)


class Pictures(QObject):
    changed = pyqtSignal()
    length_changed = pyqtSignal()
    failed = pyqtSignal(Exception)

    def __init__(self, document: Document, editor: PresetEditor) -> None:
        super().__init__()
        self._document, self._editor, self._audio = document, editor, document.audio
        self.before, self.after = Layers(), Layers()
        self._chain = editor.preset.chain
        self._frames, self._busy_since_s = self._audio.frames, time.monotonic()
        self._detail_job: Job | None = None
        self._whole_job: Job | None = None
        self._survey_job: Job | None = None
        self._cannot_run = self._cannot_read = self._closed = False
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)  # type: ignore[call-arg]
        self._settle.timeout.connect(self._advance)
        self._repaint = QTimer(self, interval=_REPAINT_MS)  # type: ignore[call-arg]
        self._repaint.timeout.connect(self.changed)
        editor.changed.connect(self._follow_preset)
        document.keep_changed.connect(self._sound_changed)
        document.view_changed.connect(self._view_changed)
        self._settle.start(0)

    @property
    def is_current(self) -> bool:
        return not (self._settle.isActive() or self._repaint.isActive())

    @property
    def activity(self) -> str:
        """In words, any work that has gone on for long enough to wonder at."""
        if self.is_current or time.monotonic() - self._busy_since_s < _PATIENCE_S:
            return ""
        if not any(sketch.done_columns for sketch in self.after):
            return "Preparing the denoiser…"
        whole = self.after.wholes[-1] if self._whole_job and self.after.wholes else None
        return f"Drawing… {whole.done_columns / whole.columns:.0%}" if whole else ""

    def close(self) -> None:
        self._closed = True
        self._editor.changed.disconnect(self._follow_preset)
        self._settle.stop()
        self._repaint.stop()
        _cancel(self._detail_job, self._whole_job, self._survey_job)

    def _follow_preset(self) -> None:
        if self._editor.preset.chain != self._chain:
            self._chain = self._editor.preset.chain
            self._sound_changed()

    def _sound_changed(self) -> None:
        self.after.whole_is_current, self.after.detailed_view, self._cannot_run = False, None, False
        self._busy_since_s = time.monotonic()
        _cancel(self._whole_job)
        if self.before.detailed_view == self._document.view:  # Or it is the original's, which goes on.
            _cancel(self._detail_job)
        self._advance_soon()

    def _view_changed(self) -> None:
        _cancel(self._detail_job)
        self._advance_soon()

    def _advance_soon(self) -> None:
        if not (self._settle.isActive() or self._closed):
            self._settle.start(_SETTLE_MS)

    def _advance(self) -> None:
        """Start whatever is due. A cancelled job comes back here when it ends, so threads never pile up."""
        if self._closed or self._settle.isActive():
            return
        if not self._detail_job:
            self._start_detail()
        if not (self._survey_job or self.before.whole_is_current or self._cannot_read):
            sketch = self._new_whole(self.before)
            self._survey_job = self._start(partial(_sketch_original, self._audio, sketch), self._surveyed)
        is_busy = self._whole_job or self._detail_job
        if not (is_busy or self.after.whole_is_current or self._cannot_run):
            work = partial(_sketch_denoised, *self._sound(), self._new_whole(self.after))
            self._whole_job = self._start(work, self._denoised_whole, self._run_failed)
        if not (self._detail_job or self._whole_job or self._survey_job):
            self._repaint.stop()
        elif not self._repaint.isActive():
            self._repaint.start()
        self.changed.emit()

    def _start_detail(self) -> None:
        view = self._document.view
        start, end = (round(each * self._audio.sample_rate) for each in view)
        if 2 * (end - start) > self._frames:  # The whole is as fine, and comes nearly as soon.
            self.before.details, self.after.details = [], []
            self.before.detailed_view = self.after.detailed_view = None
            return
        layers = self.before if self.before.detailed_view != view else self.after
        if layers.detailed_view == view or (layers is self.after and self._cannot_run):
            return
        if layers.whole_is_current and end - start >= _DETAIL_COLUMNS * layers.wholes[-1].column_frames:
            layers.details, layers.detailed_view = [], view
            self._start_detail()
            return
        start = max(0, start - round(_LEAD_IN_S * self._audio.sample_rate))
        sketch = Sketch(self._audio.sample_rate, start, end, _DETAIL_COLUMNS)
        layers.details = [*_worth_keeping(layers.details), sketch]
        done = partial(self._detailed, layers, view)
        if layers is self.before:  # A fault in the file is the survey's to report.
            self._detail_job = self._start(partial(_sketch_stretch, self._audio, sketch), done, done)
        else:
            self._detail_job = self._start(
                partial(_sketch_denoised, *self._sound(), sketch), done, self._run_failed
            )

    def _sound(self) -> tuple[SeekableAudio, Preset, tuple[Stretch, ...]]:
        return self._audio, self._editor.preset, self._document.keep

    def _new_whole(self, layers: Layers) -> Sketch:
        sketch = Sketch(self._audio.sample_rate, 0, self._frames, _WHOLE_COLUMNS)
        layers.wholes = [*_worth_keeping(layers.wholes), sketch]
        return sketch

    def _start(
        self, work: Callable[[], object], on_result: Callback, on_error: Callback | None = None
    ) -> Job:
        on_error = on_error or self._read_failed
        return start_job(work, self, on_result=on_result, on_error=on_error, on_finished=self._job_ended)

    def _job_ended(self) -> None:
        self._detail_job, self._whole_job, self._survey_job = (
            job if job and job.running else None
            for job in (self._detail_job, self._whole_job, self._survey_job)
        )
        self._advance()

    def _detailed(self, layers: Layers, view: Stretch, _outcome: object) -> None:
        layers.details, layers.detailed_view = layers.details[-1:], view

    def _surveyed(self, _result: None) -> None:
        """Only now is the length certain. If it was far out, the wholes are drawn again."""
        was, self._frames = self._frames, self._audio.frames
        self.before.wholes = self.before.wholes[-1:]
        self.before.whole_is_current = abs(was - self._frames) <= was / 1000
        if not self.before.whole_is_current:
            self._sound_changed()
        if was != self._frames:
            start_s, end_s = self._document.view
            shows_all = round((end_s - start_s) * self._audio.sample_rate) >= was
            self._document.show(start_s, self._audio.duration_s if shows_all else end_s - start_s)
            self.length_changed.emit()

    def _denoised_whole(self, suggestions: list[Stretch]) -> None:
        self.after.wholes, self.after.whole_is_current = self.after.wholes[-1:], True
        self._document.suggest(suggestions)

    def _read_failed(self, error: Exception) -> None:
        self._cannot_read = True
        self.failed.emit(error)

    def _run_failed(self, error: Exception) -> None:
        self._cannot_run, self.after = True, Layers()
        _cancel(self._whole_job)
        self.failed.emit(error)


def _cancel(*jobs: Job | None) -> None:
    for job in filter(None, jobs):
        job.cancel()


def _worth_keeping(sketches: list[Sketch]) -> list[Sketch]:
    """The one that got furthest, and the latest with anything in it."""
    started = [each for each in sketches if each.done_columns]
    furthest = max(reversed(started), key=lambda each: each.done_columns / each.columns, default=None)
    return [each for each in started if each in (furthest, started[-1])]


def _sketch_original(audio: SeekableAudio, sketch: Sketch) -> None:
    with closing(audio.all_blocks()) as blocks:
        for block in blocks:
            raise_if_cancelled()
            sketch.add(block)
    sketch.finish()


def _sketch_stretch(audio: SeekableAudio, sketch: Sketch) -> None:
    with closing(audio.blocks_from(sketch.start_frame)) as blocks:
        while not sketch.is_done and (block := next(blocks, None)) is not None:
            raise_if_cancelled()
            sketch.add(block)
    sketch.finish()


def _sketch_denoised(
    audio: SeekableAudio, preset: Preset, keep: tuple[Stretch, ...], sketch: Sketch
) -> list[Stretch]:
    """Returns the stretches that were loud and are nearly gone."""
    meters = Meter(audio.sample_rate), Meter(audio.sample_rate)
    with plugins_on_their_thread():
        graph = Graph(preset, audio.sample_rate, audio.channels)
    with Excerpt(audio, graph, keep, sketch.start_frame) as excerpt:
        while not sketch.is_done and (signals := excerpt.read(_STEP_FRAMES))[0].size:
            raise_if_cancelled()
            sketch.add(signals[1])
            for meter, block in zip(meters, signals, strict=True):
                meter.add(block)
    sketch.finish()
    return removed_stretches(*meters, meters[0].frames / audio.sample_rate)
