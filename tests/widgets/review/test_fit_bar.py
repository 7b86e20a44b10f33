import time

import pytest

from slide_sequencer.model import Fit
from slide_sequencer.widgets import assessor
from slide_sequencer.widgets.workbench import find_dock


@pytest.fixture
def fits(strip, monkeypatch):
    """The stiffness of each fit. Joins 8–9 and then 3–4 fit worst; warps halve every error."""

    def fit(result, work):
        done.append(result.settings.stiffness)
        errors = [{7: 9.0, 2: 6.0}.get(at, 1.0) for at in range(19)]
        by_join = {j: (e, e / 2) for j, e in zip(result.arrangement.joins, errors, strict=True)}
        return Fit(result.inputs, result.settings.stiffness, {}, by_join)

    done = []
    monkeypatch.setattr(assessor, "fit", fit)
    strip.project.update_settings(thickness=10, pixel_size=2)
    return done


def test_off_rigid_and_elastic(strip, fits, press, settle):
    settle()
    assert (fits, strip.fit_bar.isVisible()) == ([], False)
    strip.action["align_rigid"].trigger()
    settle()
    assert strip.fit_bar.error.text().endswith("1–2: 2.0 µm")
    assert not strip.fit_bar.stiffness.isVisible()
    strip.action["align_elastic"].trigger()
    settle()
    assert strip.fit_bar.error.text().endswith("1–2: 1.0 µm")
    strip.fit_bar.stiffness.setValue(2)
    settle()
    assert (fits, strip.project.result.is_fitted) == ([1, 2], True)
    press("A")
    assert strip.bar.aligned.text() == "Aligned: Off ▾"
    press("A")
    assert strip.project.result.settings.warped


def test_a_key_steps_through_the_worst_fits(strip, fits, press, settle, viewer):
    press("A")
    settle()
    press("E")
    assert (strip.project.current, find_dock(viewer, "Compare").view.mode) == (7, "Overlay")
    strip.view.setFocus()
    press("H", "E")
    assert strip.by_hand.marker.pair == (2, 3)
    assert strip.fit_bar.error.text().endswith("3–4: 12.0 µm")


def test_cancel_stops_the_fit_and_leaves_the_stack_rigid(strip, fits, monkeypatch, qtbot, settle):
    def endless(result, work):
        while True:
            work.report("Bending", 1, 2)
            time.sleep(0.01)

    monkeypatch.setattr(assessor, "fit", endless)
    strip.action["align_elastic"].trigger()
    job = strip.fit_bar.job
    qtbot.waitUntil(lambda: job.isVisible() and job.bar.value() == 1)
    job.cancel_button.click()
    settle()
    assert (strip.alignment, job.isVisible()) == ("Rigid", False)
    assert strip.fit_bar.error.text().endswith("unknown")
