import threading
from dataclasses import replace

import numpy as np
import pytest

from slide_sequencer.model import InputError, Result
from slide_sequencer.readers import read_series
from slide_sequencer.widgets import screen
from slide_sequencer.widgets.controller import controller_of


class SlowPixels:
    """Pixels that no thread but the window's can read until `ready` is set."""

    def __init__(self, pixels):
        self.pixels, self.ready, self.missing = pixels, threading.Event(), False
        self.ready.set()

    def read(self, level, region):
        if threading.current_thread().name.startswith("slide-sequencer screen"):
            self.ready.wait(60)
        if self.missing:
            raise InputError("the file is missing")
        return self.pixels.read(level, region)


@pytest.fixture
def slow(open_series, monkeypatch):
    """The pixels of the first of three sections, which count as large."""
    monkeypatch.setattr(screen, "SMALL", 0)
    series = read_series([np.full((40, 50), value, np.uint8) for value in (50, 100, 150)])
    first, *rest = series.sections
    pixels = SlowPixels(first.pixels)
    open_series(Result.as_read(replace(series, sections=(replace(first, pixels=pixels), *rest))))
    pixels.ready.clear()
    yield pixels
    pixels.ready.set()


def shown(viewer):
    return viewer.layers[0].get_value((viewer.dims.point[0], 20, 20), world=True)[1]


def test_a_slow_plane_is_shown_when_it_comes_and_scripts_never_see_its_stand_in(
    viewer, slow, settle
):
    controller_of(viewer).project.go_to(0)
    assert shown(viewer) == 0
    assert (viewer.layers[0].data[0][0] == 50).all()
    slow.ready.set()
    settle()
    assert shown(viewer) == 50


def test_a_slow_plane_that_fails_is_named(viewer, slow, settle, messages):
    slow.missing = True
    controller_of(viewer).project.go_to(0)
    slow.ready.set()
    settle()
    assert messages == ["the file is missing"]
