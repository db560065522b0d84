"""One run of the application for `benchmarks.gui`, driven as a user would. It prints its figures as JSON."""

# ruff: noqa: E402

import gc
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the command does.
gc.disable()  # Likewise.

import numpy as np
from PyQt6.QtCore import QEventLoop, Qt, QTimer

import unet_fx.cli  # noqa: F401  The command pays for this too.
from unet_fx.gui.application import make_application, make_window
from unet_fx.gui.views import NAMES
from unet_fx.gui.window import MainWindow
from unet_fx.live.chatter import without_library_chatter
from unet_fx.live.preview import Signal

RATE_HZ = 48_000
AUDIBLE = 1e-4
SLIDER_MOVES = 10
PATIENCE_S = 600


class StallClock:
    """The longest time in which the event loop ran no timer."""

    def __init__(self) -> None:
        self._longest_s, self._last_s = 0.0, time.perf_counter()
        self._timer = QTimer(timerType=Qt.TimerType.PreciseTimer, timeout=self._tick)
        self._timer.start(5)

    def take_ms(self) -> float:
        longest_s, self._longest_s = self._longest_s, 0.0
        return 1000 * longest_s

    def _tick(self) -> None:
        now_s = time.perf_counter()
        self._longest_s, self._last_s = max(self._longest_s, now_s - self._last_s), now_s


class Ear:
    """Records the loudspeakers. Its own 10 ms of buffer count against the application."""

    def __init__(self, path: Path) -> None:
        self._path = path
        layout = f"--raw --format=float32le --rate={RATE_HZ} --channels=1 --latency-msec=10"
        with path.open("wb") as file:
            self.recorder = subprocess.Popen(
                ["parec", *layout.split(), "--device=speakers.monitor"], stdout=file
            )
        wait_until(lambda: path.stat().st_size)

    def seconds_to_sound(self, act: Callable[[], object]) -> float:
        def sounds() -> np.ndarray:
            return np.flatnonzero(abs(np.fromfile(self._path, np.float32, offset=start)) > AUDIBLE)

        start = self._path.stat().st_size // 4 * 4
        act()
        wait_until(lambda: sounds().size)
        return sounds()[0] / RATE_HZ


def pause(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def wait_until(condition: Callable[[], object]) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline_s:
            raise SystemExit("the application did not get there")
        pause(0.01)


def example(window: MainWindow, stalls: StallClock) -> dict[str, float]:
    start_s = time.perf_counter()
    window.listen.example_action.trigger()
    wait_until(lambda: window.listen.opened and window.listen.opened.pictures.is_current)
    figures = {"picture_s": time.perf_counter() - start_s, "stall_ms": stalls.take_ms()}
    for name in NAMES:
        window.views.go_to(name)
        pause(0.5)
    figures["views_stall_ms"] = stalls.take_ms()
    for theme in "light", "dark":
        window.menus.theme_actions[theme].trigger()
        pause(0.5)
    return figures | {"theme_stall_ms": stalls.take_ms()}


def long(window: MainWindow, stalls: StallClock, path: Path, folder: Path) -> dict[str, float]:
    def open_and_play() -> None:
        window.open_paths([path])
        wait_until(lambda: window.listen.opened)
        window.transport.play_action.trigger()

    ear, start_s = Ear(folder / "heard"), time.perf_counter()
    try:
        figures = {"sound_s": ear.seconds_to_sound(open_and_play)}
        opened, amount = window.listen.opened, window.controls.rows["nal_db"].box
        wait_until(lambda: any(each.is_done for each in opened.pictures.after.details))
        figures["picture_s"] = time.perf_counter() - start_s

        target_s, start_s = 0.9 * opened.audio.duration_s, time.perf_counter()
        opened.playback.seek(target_s)
        opened.document.reveal(target_s)
        wait_until(lambda: opened.playback.position_s > target_s + 0.001)
        figures["seek_s"] = time.perf_counter() - start_s

        window.transport.signal_actions[Signal.REMOVED].trigger()  # At 0 dB, that is silence.
        delays_s = []
        for _ in range(SLIDER_MOVES):
            amount.setValue(0)
            pause(0.5)
            delays_s.append(ear.seconds_to_sound(lambda: amount.setValue(30)))
        figures["slider_ms"], start_s = 1000 * max(delays_s), time.perf_counter()
    finally:
        ear.recorder.kill()
        ear.recorder.wait()
    window.listen.marking.zoom_actions[2].trigger()
    wait_until(lambda: opened.pictures.is_current)
    figures["whole_s"] = time.perf_counter() - start_s
    saved, start_s = folder / f"saved{path.suffix}", time.perf_counter()
    window.listen.saver.save(opened.document, saved)
    wait_until(lambda: saved.exists() or window.listen.banner.property("role") == "error")
    if not saved.exists():  # It gets its name only when it is whole.
        raise SystemExit(window.listen.banner.text())
    figures["save_s"] = time.perf_counter() - start_s
    peak_kib = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    figures["dropouts"] = opened.playback.dropouts
    return figures | {"stall_ms": stalls.take_ms(), "peak_mb": int(peak_kib) * 1024 / 1e6}


def main(kind: str, launched_s: str, path: str = "") -> None:
    application = make_application()
    window = make_window()
    wait_until(window.windowHandle().isExposed)
    application.processEvents()
    figures, stalls = {"window_s": time.time() - float(launched_s)}, StallClock()
    with tempfile.TemporaryDirectory() as folder, without_library_chatter():
        try:
            figures |= (
                long(window, stalls, Path(path), Path(folder)) if kind == "long" else example(window, stalls)
            )
        finally:
            window.shut_down()
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
