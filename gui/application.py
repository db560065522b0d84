"""Starts the application, and ends it cleanly."""

import gc
import signal
import sys
import traceback
from functools import partial
from pathlib import Path
from types import TracebackType

from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QApplication

from unet_fx.engine.portable import abandon_compiling
from unet_fx.gui.menus import chosen_theme
from unet_fx.gui.theme import apply_theme
from unet_fx.gui.widgets import error_text
from unet_fx.gui.window import MainWindow
from unet_fx.live.chatter import without_library_chatter
from unet_fx.models.trial import stop_trials

_SIGNAL_CHECK_MS = 200
_IMPORT_AHEAD_MS = 500  # Once the first picture is up.


def make_application() -> QApplication:
    application = QApplication(["unet-fx"])
    application.setDesktopFileName("unet-fx")
    apply_theme(chosen_theme())
    if hints := application.styleHints():
        hints.colorSchemeChanged.connect(lambda: apply_theme(chosen_theme()))
    return application


def make_window(path: Path | None = None) -> MainWindow:
    window = MainWindow()
    window.shutting_down.connect(abandon_compiling)
    window.shutting_down.connect(stop_trials)
    window.show()
    gc.freeze()  # A full collection would search every module, and stall both the window and the sound.
    gc.enable()
    QTimer.singleShot(_IMPORT_AHEAD_MS, window.views.import_ahead)
    if path:
        window.open_paths([path])
    return window


def run(path: Path | None) -> int:
    """Returns the exit status."""
    application = make_application()
    window = make_window(path)
    sys.excepthook = partial(_report, window)  # PyQt would abort, and lose what is not saved.
    for name in "SIGINT", "SIGTERM", "SIGHUP":
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _frame: application.exit(128 + number))
    waker = QTimer()  # Python handles a signal only when it next runs.
    waker.timeout.connect(lambda: None)
    waker.start(_SIGNAL_CHECK_MS)
    with without_library_chatter():  # Not sooner, since Qt says there why it cannot start.
        try:
            return application.exec()
        finally:
            window.shut_down()


def _report(window: MainWindow, _kind: type, error: BaseException, _trace: TracebackType | None) -> None:
    traceback.print_exception(error)
    if isinstance(error, Exception):
        window.listen.banner.show_error(f"Something went wrong. {error_text(error)}")
