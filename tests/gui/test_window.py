import os
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from PyQt6.QtCore import QObject, Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QSlider,
    QWidget,
)
from sound_server import no_sound_devices, wait_until  # noqa: F401
from window_helpers import drop, opened, press, wait, write

from unet_fx import Preset
from unet_fx.gui import theme
from unet_fx.gui.memory import recent_files
from unet_fx.gui.views import NAMES
from unet_fx.gui.window import MainWindow
from unet_fx.gui.workers import start_job

pytestmark = pytest.mark.usefixtures("no_sound_devices")


@pytest.fixture
def clip(tmp_path, noisy):
    return write(tmp_path / "clip.wav", noisy[:16_000])


def contrast(*colours):
    def luminance(colour):
        parts = QColor(colour).getRgbF()[:3]
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("colours", [theme.LIGHT, theme.DARK])
def test_text_has_enough_contrast(colours):
    for text in colours.text, colours.muted, colours.accent, colours.good, colours.warning, colours.error:
        assert min(contrast(text, ground) for ground in (colours.window, colours.panel, colours.field)) >= 4.5
    assert contrast(colours.accent, colours.on_accent) >= 4.5


def test_a_cancelled_job_is_closed_and_delivers_nothing(qtbot):
    closed, items, owner = threading.Event(), [], QObject()

    def endless():
        try:
            while True:
                yield closed.wait(0.001)
        finally:
            closed.set()

    job = start_job(endless, owner, on_item=items.append)
    wait(qtbot, lambda: items)
    job.stop()
    count = len(items)
    qtbot.wait(20)
    assert closed.is_set()
    assert len(items) == count


def test_every_view_opens_by_key_fits_a_small_screen_and_names_its_controls(qtbot, window, clip):
    opened(qtbot, window, clip)
    kinds = QAbstractButton, QAbstractItemView, QAbstractSpinBox, QComboBox, QLineEdit, QSlider
    for number, name in enumerate(NAMES, 1):
        press(window, f"Ctrl+{number}")
        qtbot.waitUntil(window.views.built[name].isVisible)
        assert window.minimumSizeHint().width() <= 1280
        assert window.minimumSizeHint().height() <= 680
        for control in filter(QWidget.isVisible, window.findChildren(kinds)):
            if control.focusPolicy() != Qt.FocusPolicy.NoFocus and not isinstance(control.parent(), kinds):
                assert control.accessibleName() or (isinstance(control, QAbstractButton) and control.text())


def test_space_plays_unless_the_keyboard_is_on_a_button(qtbot, window, clip):
    opened(qtbot, window, clip)
    with qtbot.waitSignal(window.transport.play_action.triggered):
        press(window, "Space")
    for _ in range(60):
        press(window, "Tab")
        if window.transport.loop_button.hasFocus():
            break
    press(window, "Space")
    assert window.transport.loop_action.isChecked()


def test_a_files_name_stays_text(qtbot, window, clip):
    path = clip.rename(clip.with_name("<h1>R&D [*]\n%1.WAV"))
    opened(qtbot, window, path)
    assert window.listen.name.text() == "<h1>R&D [*]\\n%1.WAV"
    assert window.windowHandle().title().startswith("<h1>R&D [*]\\n%1.WAV")
    assert "&lt;h1&gt;" in window.listen.name.toolTip()
    labels = [label for label in window.findChildren(QLabel) if "<h1>" in label.text()]
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}
    window.menus.recent.aboutToShow.emit()
    assert "R&&D" in window.menus.recent.actions()[0].text()


def test_drops_go_where_they_belong(qtbot, window, clip, tmp_path):
    replace(Preset.load("gentle"), name="Theirs").save(tmp_path / "theirs.JSON")
    drop(window, tmp_path / "theirs.JSON")
    wait(qtbot, lambda: window.editor.preset.name == "Theirs")
    drop(window, tmp_path)
    assert window.views.current_name == "Batch"
    opened(qtbot, window, clip)
    assert window.views.current_name == "Listen"


def test_recent_files_the_layout_and_the_theme_are_remembered(qtbot, window, clip):
    odd = clip.with_name(os.fsdecode(b"caf\xe9, 100%.wav"))
    odd.write_bytes(clip.read_bytes())
    window.open_paths([odd])
    wait(qtbot, lambda: window.listen.opened)
    opened(qtbot, window, clip)
    window.resize(1100, 640)
    window.menus.theme_actions["light"].trigger()
    assert window.grab().toImage().pixelColor(3, 200).name() == theme.LIGHT.window
    theme.apply_theme("dark")
    press(window, "F9")
    assert window.close()

    again = MainWindow()
    qtbot.addWidget(again)
    assert (again.height(), again.side.isHidden()) == (640, True)
    assert again.menus.theme_actions["light"].isChecked()
    assert recent_files() == [clip, odd]
    again.menus.recent.aboutToShow.emit()
    again.menus.recent.actions()[1].trigger()
    wait(qtbot, lambda: again.listen.opened and again.listen.opened.audio.path == odd)


def test_closing_asks_about_an_edited_preset(window, dialogs):
    window.controls.rows["nal_db"].box.setValue(9)
    dialogs.answer("Cancel")
    assert not window.close()
    assert window.isVisible()


def test_the_command_opens_its_file_and_ends_cleanly_on_a_signal(clip):
    command = [sys.executable, "-m", "unet_fx", "gui", str(clip)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: recent_files() == [clip] or process.poll() is not None)
            process.send_signal(signal.SIGTERM)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 128 + signal.SIGTERM


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_the_command_says_so(monkeypatch):
    for name in "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM":
        monkeypatch.delenv(name, raising=False)
    done = subprocess.run([sys.executable, "-m", "unet_fx", "gui"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "no display" in done.stderr


def test_ending_does_not_wait_for_a_compilation(clip, install, tmp_path):
    command = [sys.executable, "-m", "unet_fx", "gui", str(clip)]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    options = {"cwd": install.parent, "env": environment, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as process:
        try:
            wait_until(lambda: recent_files() == [clip])
            assert any("Compiling" in line for line in process.stderr)
            process.send_signal(signal.SIGTERM)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert not (tmp_path / "cache").exists()


def test_a_theme_reaches_views_that_are_hidden(qtbot, window):
    button = window.views.go_to("Live").start_button
    qtbot.waitUntil(button.isVisible)
    button.grab()
    window.views.go_to("Listen")
    for name, colours in ("light", theme.LIGHT), ("dark", theme.DARK):
        theme.apply_theme(name)
        wait(qtbot, lambda accent=colours.accent: button.grab().toImage().pixelColor(8, 8).name() == accent)


def test_the_controls_give_the_delay_of_the_view_in_front(qtbot, window, clip):
    opened(qtbot, window, clip, drawn=False)
    note, live = window.controls.rows["latency_ms"].note, window.views.go_to("Live")
    wait(qtbot, lambda: note.text() == "Live shortens it to 16 ms.\nTrue delay: 16.0 ms at 48 kHz")
    live.setup.shorten.setChecked(False)
    wait(qtbot, lambda: note.text() == "True delay: 32.0 ms at 48 kHz")
    window.views.go_to("Listen")
    wait(qtbot, lambda: note.text() == "True delay: 31.9 ms at 16 kHz")


def test_the_narrowest_window_cuts_no_label_of_the_controls(qtbot, window):
    window.resize(1, 1)
    window.splitter.setSizes([9999, 1])
    qtbot.wait(20)
    for row in window.controls.rows.values():
        assert row.label.width() >= row.label.sizeHint().width()
