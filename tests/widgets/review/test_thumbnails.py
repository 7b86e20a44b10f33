import threading
from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtCore import QObject, QPointF, QSize

from slide_sequencer.model import InputError, MaskSettings, Pose, Result, Settings, Warp
from slide_sequencer.readers import read_series, thumbnail
from slide_sequencer.stack import Stack
from slide_sequencer.widgets.segmentation.gallery import Gallery
from slide_sequencer.widgets.thumbnails import Thumbnails, placement


@pytest.fixture
def owner(qapp):
    return QObject()


def load(thumbnails, section, qtbot):
    with qtbot.waitSignal(thumbnails.ready):
        assert thumbnails.get(section, 100) is None
    return thumbnails.get(section, 100)


def test_memory_is_bounded_and_recent_pictures_stay(owner, result, qtbot):
    one = 128 * 128 * 4
    thumbnails = Thumbnails(owner, memory=3 * one)
    for section in result.sections[:6]:
        assert load(thumbnails, section, qtbot).image.width() == 128
    assert thumbnails.bytes_held == 3 * one
    assert all(thumbnails.get(section, 100) for section in result.sections[3:6])


def test_a_picture_is_warped_and_the_last_one_shows_meanwhile(owner, result, qtbot):
    thumbnails, section = Thumbnails(owner), result.sections[0]
    plain = shown = load(thumbnails, section, qtbot)
    for pixels in (8, 16):
        warp = Warp.from_offsets((0, 0, 1, 1), np.full((2, 2, 2), pixels / 128))
        with qtbot.waitSignal(thumbnails.ready):
            assert thumbnails.get(section, 100, warp) is shown
        shown = thumbnails.get(section, 100, warp)
        assert shown.image.copy(0, 0, 90, 90) == plain.image.copy(pixels, pixels, 90, 90)
    assert thumbnails.bytes_held == 2 * plain.image.sizeInBytes()


def test_reading_is_off_the_gui_thread_and_a_bad_file_is_read_once(owner, result, qtbot):
    threads = []

    class Vanished:
        def read(self, level, region):
            threads.append(threading.current_thread())
            raise InputError("gone")

    section = replace(result.sections[0], pixels=Vanished(), content="vanished")
    assert load(Thumbnails(owner), section, qtbot).image.isNull()
    assert len(threads) == 1
    assert threads[0] is not threading.main_thread()


@pytest.mark.parametrize("error", [InputError("gone"), MemoryError(), ValueError("a fault")])
def test_one_failed_picture_does_not_stop_the_rest(owner, result, qtbot, error):
    class Failing:
        def read(self, level, region):
            raise error

    bad, good = replace(result.sections[0], pixels=Failing(), content="bad"), result.sections[1]
    thumbnails = Thumbnails(owner)
    qtbot.waitUntil(lambda: all([thumbnails.get(bad, 100), thumbnails.get(good, 100)]))
    assert [thumbnails.get(section, 100).image.isNull() for section in (bad, good)] == [True, False]
    assert load(thumbnails, result.sections[2], qtbot).image.width() == 128

    qtbot.addWidget(gallery := Gallery(QSize(64, 64)))
    gallery.resize(400, 200)
    gallery.show()
    gallery.set_sections([bad, good], ["bad", "good"], lambda section: [])
    qtbot.waitUntil(lambda: not gallery.item(1).icon().isNull())


@pytest.mark.parametrize(
    "pose", [Pose(30, False, 5, -8), Pose(10, scale=0.5), Pose(-110, True, -3, 12)]
)
def test_pictures_lie_as_in_the_stack(pose):
    result = Result.as_read(read_series([np.zeros((40, 60), np.uint8)] * 2))
    section = result.sections[0]
    aligned = replace(result.settings, aligned=True)
    stack = Stack(replace(result, poses={section.id: pose}, settings=aligned))
    row, column = 7, 50
    expected = (
        stack.transform(section.id).forward((row, column)) + 0.5 - np.array(stack.shape[1:3]) / 2
    )
    point = QPointF((column + 0.5) / 60 - 0.5, (row + 0.5) / 40 - 0.5)
    drawn = placement(result.series, section, pose).map(point)
    assert (drawn.y(), drawn.x()) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("shape", [(2, 2), (3, 900), (64, 64)])
@pytest.mark.parametrize("value", [0, 255])
def test_blank_and_tiny_sections_have_pictures(owner, qtbot, shape, value):
    result = Result.as_read(read_series([np.full(shape, value, np.uint8)] * 2))
    section = result.sections[0]
    thumbnails = Thumbnails(owner)
    with qtbot.waitSignal(thumbnails.ready):
        thumbnails.tinted(result, section)
    picture = thumbnails.tinted(result, section)
    assert picture.image.pixelColor(0, 0).value() == 0
    assert not picture.outline.boundingRect().isEmpty()


def test_sections_without_glass_are_not_tinted_black(owner, qtbot):
    image = np.zeros((64, 64), np.uint8)
    image[16:48, 16:48] = 200
    result = Result.as_read(read_series([image] * 2))
    result = replace(result, settings=Settings(mask=MaskSettings("everywhere")))
    thumbnails = Thumbnails(owner)
    qtbot.waitUntil(lambda: bool(thumbnails.tinted(result, result.sections[0])))
    tinted = thumbnails.tinted(result, result.sections[0]).image
    assert [tinted.pixelColor(at, at).value() for at in (2, 32)] == [0, 255]


def test_stain_is_bright_in_every_tinted_section_on_dirty_glass(owner, corpus, qtbot):
    result = Result.as_read(read_series(corpus / "series" / "vole-ish"))
    thumbnails = Thumbnails(owner)
    qtbot.waitUntil(
        lambda: all(thumbnails.tinted(result, s) for s in result.sections), timeout=60_000
    )
    for section in result.sections:
        grey, tinted = thumbnail(section, 128)[..., 0], thumbnails.tinted(result, section).image
        values = np.array(
            [[tinted.pixelColor(x, y).value() for x in range(128)] for y in range(len(grey))]
        )
        assert np.median(grey[values > 128]) < np.median(grey), section.name
