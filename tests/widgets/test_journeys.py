"""What a new user does, through the controls that they find."""

import time
from dataclasses import replace

import pandas as pd
import platformdirs
import pytest
import tifffile
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QApplication, QComboBox, QDialog, QDoubleSpinBox

import slide_sequencer
from slide_sequencer.alignment import linking
from slide_sequencer.widgets import carrying, dialogs
from slide_sequencer.widgets.assessor import PAUSE
from slide_sequencer.widgets.export import ExportWidget
from slide_sequencer.widgets.strip import StripWidget


@pytest.fixture
def two_stains(open_series, folder):
    project = open_series(folder)
    stains = dict(zip(project.arrangement.placed, ["H&E", "a/b"] * 3, strict=False))
    project.commit("Stains", replace(project.arrangement, stains=stains))
    project.update_settings(thickness=10, pixel_size=2)
    return project


def test_one_stain_is_chosen_from_the_menu(two_stains, dock):
    strip = dock(StripWidget, "bottom")
    strip.action["one_stain"].trigger()
    prompt = strip.findChild(QDialog)
    prompt.findChild(QComboBox).setCurrentText("a/b")
    prompt.accept()
    assert strip.controller.tracker.view.figure.stain == "a/b"


def test_each_stain_is_exported_under_its_own_name(two_stains, dock, settle, qtbot, tmp_path):
    widget = dock(ExportWidget)
    for _ in range(2):
        qtbot.keyClick(widget.choices.stain, Qt.Key.Key_Down)
        widget.export_button.click()
        settle()
    first, second = (tmp_path / f"brain_ordered_{name}.ome.tif" for name in ("H&E", "a_b"))
    tissue = [tifffile.imread(path).std(axis=(1, 2)).max(axis=1) > 0 for path in (first, second)]
    assert [each.tolist() for each in tissue] == [[1, 0, 1, 0, 1], [0, 1, 0, 1, 0]]
    widget.format.setCurrentIndex(widget.format.findData("table"))  # which holds every stain
    assert widget.output.text() == str(tmp_path / "brain_ordered.csv")


def test_folded_options_say_that_they_are_set(project, dock):
    widget = dock(ExportWidget)
    widget.choices.even.click()
    widget.reduction.setCurrentIndex(1)
    assert widget.more.text() == "More options (2 set)"


@pytest.mark.parametrize("chosen", ["", "Rigid", "Elastic"])
def test_an_alignment_chosen_in_3d_stays(two_stains, dock, chosen):
    strip = dock(StripWidget, "bottom")
    strip.viewer.dims.ndisplay = 3
    if chosen:
        strip.set_alignment(chosen)
    strip.viewer.dims.ndisplay = 2
    assert strip.alignment == (chosen or "Off")


def test_counted_cells_are_mapped_aligned_and_in_micrometres(
    viewer, open_series, folder, monkeypatch, tmp_path
):
    project = open_series(folder)
    (cells := tmp_path / "cells.csv").write_text("file,x,y\ns1.png,40,60\ns3.png,70,50\n")

    def enter_lengths():
        prompt = QApplication.activeModalWidget()
        for box in prompt.findChildren(QDoubleSpinBox):
            box.setValue(5)
        prompt.accept()

    def choose_rigid(*_):
        QTimer.singleShot(0, enter_lengths)
        return "Rigid"

    monkeypatch.setattr(dialogs, "choose", choose_rigid)
    monkeypatch.setattr(dialogs, "choose_files", lambda *_: [cells])
    monkeypatch.setattr(dialogs, "choose_new_file", lambda parent, title, start: start)
    carrying.map_into_stack(viewer)
    assert project.result.settings.aligned
    expected = tmp_path / "expected.csv"
    slide_sequencer.map(folder, cells, expected, align=True, pixel_size=5, spacing=5)
    table = pd.read_csv(tmp_path / "cells_in_stack.csv")
    pd.testing.assert_frame_equal(table, pd.read_csv(expected))
    assert table["z_um"].tolist() == [5, 15]


def test_a_stack_stays_in_the_frame_of_cells_that_were_mapped_in_3d(
    viewer, two_stains, monkeypatch, tmp_path
):
    (cells := tmp_path / "cells.csv").write_text("file,x,y\ns1.png,40,60\n")
    monkeypatch.setattr(dialogs, "choose_files", lambda *_: [cells])
    monkeypatch.setattr(dialogs, "choose_new_file", lambda parent, title, start: start)
    viewer.dims.ndisplay = 3
    carrying.map_into_stack(viewer)
    viewer.dims.ndisplay = 2
    assert two_stains.result.settings.aligned


def test_an_export_right_after_choosing_elastic_measures_each_join_once(
    two_stains, dock, settle, monkeypatch, tmp_path
):
    measured, measure = [], linking.measure_flows

    def slowly(pairs):
        measured.extend((pair[0].key, pair[1].key) for pair in pairs)
        time.sleep(3 * PAUSE / 1000)  # so that the viewer's own fit would start meanwhile
        return measure(pairs)

    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name, **_: tmp_path / name)
    monkeypatch.setattr(linking, "measure_flows", slowly)
    widget = dock(ExportWidget)
    settle()
    widget.aligned.setCurrentText("Elastic")
    widget.export_button.click()
    settle()
    assert len(measured) == len(set(measured)) >= 4
    assert two_stains.result.is_fitted
    assert (tmp_path / "brain_ordered.ome.tif").exists()


def test_a_dialog_belongs_to_the_window_while_that_is_not_active(project, dock, monkeypatch):
    strip = dock(StripWidget, "bottom")
    strip.viewer.show()
    monkeypatch.setattr(QApplication, "activeWindow", lambda: None)
    assert dialogs.window() is strip.window()
