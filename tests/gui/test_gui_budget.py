"""The budget panel, over a real preset editor."""

import json
import shutil

import pytest
from PyQt6.QtCore import QPointF, Qt, QTimer
from PyQt6.QtGui import QMouseEvent
from PyQt6.QtWidgets import QApplication, QLabel, QLineEdit, QPushButton

from unet_fx.budget import RT685, Budget, Workload
from unet_fx.budget.documents import as_text
from unet_fx.budget.export import FILE_NAMES
from unet_fx.gui.budget.panel import BudgetPanel
from unet_fx.gui.editing.editor import PresetEditor
from unet_fx.models.lookup import model_path, self_contained
from unet_fx.settings import Settings


@pytest.fixture
def editor(qapp):
    return PresetEditor()


@pytest.fixture
def panel(qtbot, editor):
    panel = BudgetPanel(editor)
    qtbot.addWidget(panel)
    panel.resize(960, 620)
    with qtbot.waitActive(panel):
        panel.show()
    return panel


def row_of(panel, table, name):
    grid = panel.pages[table].grid
    rows = [[grid.item(row, n).text() for n in range(grid.columnCount())] for row in range(grid.rowCount())]
    return next(row[1:] for row in rows if row[0] == name)


def type_into(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)
    qtbot.keyClick(field, Qt.Key.Key_Return)


def test_it_follows_the_main_controls_and_the_recording(panel, editor):
    assert panel.budget == Budget(Workload())
    assert panel.summary.headline.text().startswith("Fits: 88% of the clock")
    assert row_of(panel, "Latencies", "MHz, estimated") == ["70", "140", "280", "560"]
    editor.set_settings(model="munet-large", latency_ms=16, link_channels=True)
    panel.set_format(48_000, 2)
    expected = Workload(
        model="munet-large", latency_ms=16, link_channels=True, sample_rate=48_000, channels=2
    )
    assert panel.budget == Budget(expected)
    assert row_of(panel, "Paper", "Parameters") == ["46,000", "44,192", "364,984"]
    assert row_of(panel, "Layers", "Total")[:2] == ["364,984", "1,481,216"]
    assert row_of(panel, "Memory", "Total")[0] == f"{panel.budget.total_bytes:,}"


def test_a_typed_rate_lasts_until_the_recordings_format_changes(qtbot, panel):
    panel.set_format(48_000, 2)
    type_into(qtbot, panel.what_ifs.fields["sample_rate"], "16000")
    panel.set_format(48_000, 2)
    assert panel.budget.workload.sample_rate == 16_000
    panel.set_format(44_100, 2)
    assert panel.budget.workload.sample_rate == 44_100


def test_the_nearest_setting_is_named_and_can_be_taken(qtbot, panel, editor):
    editor.set_settings(latency_ms=4)
    panel.what_ifs.fields["number_format"].setCurrentText("float32")
    for name, text in (("memory_kb", "72"), ("sram_kb", "0")):
        type_into(qtbot, panel.what_ifs.fields[name], text)
    assert panel.summary.headline.text() == "Does not fit the clock or the memory"
    assert "fits is munet at 16 ms, 16 kHz, mono, int8 (" in panel.summary.detail.text()
    qtbot.keyClick(panel.summary.nearest_button, Qt.Key.Key_Space)
    assert (editor.settings.latency_ms, panel.budget.workload.number_format) == (16, "int8")
    assert panel.budget.fits
    assert not panel.summary.nearest_button.isVisible()


def test_a_measurement_stays_with_its_setting(qtbot, panel, editor):
    fields = panel.what_ifs.fields
    fields["paper_hop"].setCurrentIndex(1)
    assert panel.summary.clock.reading == "35 of 600 MHz"
    type_into(qtbot, fields["measured_mhz"], "50")
    editor.set_settings(latency_ms=8)
    assert panel.summary.clock.reading == "200 of 600 MHz"
    assert "your 50 MHz for munet at 32 ms" in panel.basis.text()
    type_into(qtbot, fields["measured_mhz"], "0")
    assert panel.summary.clock.reading == "140 of 600 MHz"


def test_a_target_opens_and_its_name_stays_text(panel, tmp_path):
    path = tmp_path / "dsp.json"
    path.write_text('{"name": "<b>Mine", "clock_mhz": 49.152, "memory_kb": 128, "cycle_scale": 0.5}')
    panel.open_target(path)
    assert (panel.what_ifs.target_name.text(), panel.budget.mhz) == ("<b>Mine", 35)
    assert panel.budget.target.clock_mhz == 49.152
    assert all(
        each.textFormat() == Qt.TextFormat.PlainText
        for each in panel.findChildren(QLabel)
        if "<" in each.text()
    )
    path.write_text("{}")
    panel.open_target(path)
    assert "dsp.json: a target needs clock_mhz" in panel.banner.text()
    assert panel.budget.mhz == 35
    panel.what_ifs.reset_button.click()
    assert panel.budget.target == RT685


def test_a_preset_with_no_denoiser_has_no_budget(panel, editor):
    editor.set_chain((), "Remove")
    assert panel.budget is None
    assert panel.summary.detail.text() == "The preset has no Denoiser."
    assert not panel.report_button.isEnabled()
    panel.grab()
    editor.undo_stack.undo()
    assert panel.tabs.isVisible()
    assert panel.report_button.isEnabled()


def test_an_embedded_model_has_a_budget(panel, editor, tmp_path):
    path = shutil.copy(model_path("munet-large", 8), tmp_path / "mine.npz")
    editor.set_settings(model=self_contained(Settings(model=path, latency_ms=8)).model, latency_ms=8)
    assert panel.budget.parameters == 364_984
    panel.save_report(tmp_path / "budget.JSON")
    assert json.loads((tmp_path / "budget.JSON").read_text())["model"] == "embedded model"


def test_the_report_is_the_commands(panel, tmp_path):
    def choose():
        dialog = QApplication.activeModalWidget()
        dialog.findChild(QLineEdit).setText(str(tmp_path / "mine"))
        dialog.accept()

    QTimer.singleShot(0, choose)
    panel.report_button.click()
    assert (tmp_path / "mine.txt").read_text() == as_text(Budget(Workload()))
    panel.save_report(tmp_path / "absent" / "mine.txt")
    assert "cannot write" in panel.banner.text()


def test_an_export_asks_before_it_replaces(qtbot, panel, tmp_path, dialogs):
    (tmp_path / "munet.h").write_text("mine")
    dialogs.answer("Cancel", "Replace")
    panel.export(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    panel.export(tmp_path)
    qtbot.waitUntil(lambda: panel.banner.text().startswith("Exported munet at 32 ms"), timeout=300_000)
    assert {path.name for path in tmp_path.iterdir()} == set(FILE_NAMES)


def test_the_arena_answers_the_pointer_and_the_keys(qtbot, panel):
    arena_map, arena = panel.arena_map, panel.budget.arena
    panel.tabs.setCurrentIndex(2)
    spectrum, features = arena.buffers[1:3]
    centre, none = arena_map.area_of(spectrum).center(), Qt.MouseButton.NoButton
    move = QMouseEvent(
        QMouseEvent.Type.MouseMove, centre, QPointF(), none, none, Qt.KeyboardModifier.NoModifier
    )
    QApplication.sendEvent(arena_map, move)
    assert arena_map.accessibleDescription() == (
        f"spectrum: 2,056 bytes at offset {arena.offsets['spectrum']:,}, alive from fft to inverse_fft."
    )
    qtbot.keyClick(arena_map, Qt.Key.Key_Down)
    assert arena_map.accessibleDescription().startswith(f"{features.name}: 257 bytes")


def test_every_page_paints_in_its_room(panel, editor):
    editor.set_settings(model="munet-large", latency_ms=4)
    pictures = []
    for index in range(panel.tabs.count()):
        panel.tabs.setCurrentIndex(index)
        picture = panel.grab().toImage()
        assert picture not in pictures
        pictures.append(picture)
    assert panel.minimumSizeHint().width() <= 960
    assert panel.minimumSizeHint().height() <= 620


def test_nothing_is_cut_short_or_overlaps_at_the_least_size(qtbot, panel, editor):
    editor.set_settings(model="munet-large", latency_ms=4)
    panel.resize(panel.minimumSizeHint())
    clock, memory, grid = panel.summary.clock, panel.summary.memory, panel.pages["Latencies"].grid
    qtbot.waitUntil(lambda: clock.geometry().bottom() < memory.geometry().top())
    assert all(meter.width() >= meter.words_px() for meter in (clock, memory))
    assert all(grid.columnWidth(n) >= grid.sizeHintForColumn(n) for n in range(grid.columnCount()))
    panel.resize(1100, 620)
    qtbot.waitUntil(lambda: clock.y() == memory.y())


def test_tab_reaches_every_control_and_each_has_a_name(qtbot, panel):
    reached = set()
    for _ in range(40):
        qtbot.keyClick(QApplication.focusWidget() or panel, Qt.Key.Key_Tab)
        reached.add(QApplication.focusWidget())
    buttons = [each for each in panel.findChildren(QPushButton) if each.isVisible()]
    assert reached == {
        *panel.what_ifs.fields.values(),
        *buttons,
        panel.tabs.tabBar(),
        panel.pages["Latencies"].grid,
    }
    assert all(each.accessibleName() or each in (*buttons, panel.tabs.tabBar()) for each in reached)
