from threading import Event

import numpy as np
import pytest
import tifffile
from PIL import Image
from qtpy.QtCore import QEvent, Qt
from qtpy.QtGui import QFocusEvent
from qtpy.QtWidgets import QApplication

from slide_sequencer import export
from slide_sequencer.model import edits
from slide_sequencer.stack import Stack
from slide_sequencer.widgets.export import ExportWidget


@pytest.fixture
def widget(project, dock, settle):
    widget = dock(ExportWidget)
    settle()
    return widget


@pytest.fixture
def enter(qtbot, settle):
    def enter(box, text):
        box.selectAll()
        qtbot.keyClicks(box, str(text))
        qtbot.keyClick(box, Qt.Key.Key_Return)
        settle()

    return enter


def choose(box, data):
    box.setCurrentIndex(box.findData(data))


def test_it_exports_what_the_viewer_shows(widget, project, viewer, enter, settle, qtbot, tmp_path):
    qtbot.waitUntil(lambda: bool(project.result.poses), timeout=60_000)
    project.commit("Gap", edits.insert_gap(project.arrangement, 2))
    widget.aligned.setCurrentText("Rigid")
    for box, text in [(widget.pixel_size, 2), (widget.thickness, 10), (widget.interval, 3)]:
        enter(box, text)
    enter(widget.output, tmp_path / "stack")
    widget.export_button.click()
    settle()
    assert project.result.settings.aligned
    with tifffile.TiffFile(tmp_path / "stack.ome.tif") as tiff:
        layer = viewer.layers[0]
        np.testing.assert_array_equal(
            tiff.asarray(), layer.data[0] if layer.multiscale else layer.data
        )
        assert 'PhysicalSizeX="2.0"' in tiff.ome_metadata
        assert 'PhysicalSizeZ="30.0"' in tiff.ome_metadata


def test_the_controls_follow_the_project(widget, project):
    project.update_settings(aligned=True, thickness=12.5)
    assert (widget.aligned.currentText(), widget.thickness.value()) == ("Rigid", 12.5)
    widget.aligned.setCurrentText("Elastic")
    assert project.result.settings.warped
    assert (widget.pixel_size.text(), project.result.settings.pixel_size) == ("unknown", None)


def test_a_length_is_typed_over_the_word_unknown(widget, project, viewer, qtbot):
    viewer.show()
    QApplication.sendEvent(widget.pixel_size, QFocusEvent(QEvent.Type.FocusIn))
    qtbot.waitUntil(widget.pixel_size.lineEdit().hasSelectedText)
    qtbot.keyClicks(widget.pixel_size, "0,325\r")
    assert (project.result.settings.pixel_size, widget.pixel_size.text()) == (0.325, "0.325 µm")


def test_reverse_swaps_the_ends_in_one_undo_step(widget, project):
    assert widget.ends.captions == ["First: 1", "Last: 12"]
    widget.reverse_button.click()
    assert widget.ends.captions == ["First: 12", "Last: 1"]
    project.undo()
    assert widget.ends.captions == ["First: 1", "Last: 12"]


def test_name_and_format_follow_each_other(widget, enter, tmp_path):
    enter(widget.output, tmp_path / "brain.v2.nii")
    assert widget.format.currentData() == "nifti"
    for format, name in [
        ("ome-tiff", "brain.v2.ome.tif"),
        ("imagej", "brain.v2.tif"),
        ("quicknii", "brain.v2"),
    ]:
        choose(widget.format, format)
        assert widget.output.text() == str(tmp_path / name)


def test_the_usual_output_lies_beside_the_folder(widget, open_series, shuffled, tmp_path):
    (tmp_path / "brain").mkdir()
    for index in range(2):
        Image.fromarray(shuffled[0][index]).save(tmp_path / "brain" / f"{index}.png")
    open_series(tmp_path / "brain")
    assert widget.output.text() == str(tmp_path / "brain_ordered.ome.tif")


def test_size_and_refusals_are_shown_beforehand(widget, viewer, qtbot):
    viewer.show()
    choose(widget.reduction, 2)
    qtbot.waitUntil(lambda: "12 planes of 64 × 64, RGB" in widget.estimate.text())
    assert "147.5 kB" in widget.estimate.text()
    choose(widget.format, "files")
    qtbot.waitUntil(lambda: "Use the format sections" in widget.estimate.text())


@pytest.mark.parametrize("answer", [False, True])
def test_it_asks_before_replacing(widget, enter, settle, questions, tmp_path, answer):
    out = export(np.zeros((2, 8, 8), np.uint8), tmp_path / "x.ome.tif").out
    earlier = out.read_bytes()
    questions.answer = answer
    enter(widget.output, out)
    widget.export_button.click()
    settle()
    assert len(questions.asked) == 1
    assert (out.read_bytes() != earlier) == answer


def test_another_program_s_file_is_refused(widget, enter, settle, questions, messages, tmp_path):
    (out := tmp_path / "x.ome.tif").write_bytes(b"a scan")
    enter(widget.output, out)
    widget.export_button.click()
    settle()
    assert "x.ome.tif is not an earlier export" in messages[-1]
    assert (questions.asked, out.read_bytes()) == ([], b"a scan")


def test_jpeg_is_offered_where_the_format_takes_it(widget, enter, settle, tmp_path):
    choose(widget.compression, "jpeg")
    enter(widget.output, tmp_path / "x.ome.tif")
    widget.export_button.click()
    settle()
    with tifffile.TiffFile(tmp_path / "x.ome.tif") as tiff:
        assert tiff.pages[0].compression == tifffile.COMPRESSION.JPEG
    choose(widget.format, "nifti")
    assert (widget.compression.currentData(), widget.compression.isEnabled()) == ("lossless", False)


def test_the_user_can_say_that_the_sections_are_labels(widget, project, viewer, settle):
    def reduced():
        return np.array(viewer.layers[0].data[1][0])

    means = reduced()
    widget.labels.setCurrentText("Labels")
    settle()
    assert project.result.settings.labels is True
    np.testing.assert_array_equal(reduced(), viewer.layers[0].data[0][0][1::2, 1::2])
    project.update_settings(labels=None)
    assert widget.labels.currentText() == "Automatic"
    np.testing.assert_array_equal(reduced(), means)


def test_cancel_leaves_nothing(widget, enter, settle, qtbot, tmp_path, monkeypatch):
    reading, cancelled, read = Event(), Event(), Stack.read

    def slow_read(*arguments):
        reading.set()
        cancelled.wait(60)
        return read(*arguments)

    enter(widget.output, tmp_path / "x.ome.tif")
    monkeypatch.setattr(Stack, "read", slow_read)
    widget.export_button.click()
    qtbot.waitUntil(reading.is_set, timeout=60_000)
    assert not widget.export_button.isEnabled()
    widget.job.cancel_button.click()
    cancelled.set()
    settle()
    assert (list(tmp_path.iterdir()), widget.export_button.isEnabled()) == ([], True)


def test_a_failure_is_told(widget, enter, settle, messages, tmp_path):
    (tmp_path / "file").touch()
    enter(widget.output, tmp_path / "file" / "x.ome.tif")
    widget.export_button.click()
    settle()
    assert "cannot be written" in messages[-1]
