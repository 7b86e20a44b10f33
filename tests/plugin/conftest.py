import numpy as np
import pytest
from napari.components import ViewerModel
from napari.utils.notifications import notification_manager
from npe2 import PluginManifest

from slide_sequencer.model import Result
from slide_sequencer.plugin.tracker import tracker_of
from slide_sequencer.project import Project
from slide_sequencer.readers import read_series


@pytest.fixture
def model(npe2pm):
    """A viewer without a window, which knows napari's own plugin and ours."""
    for name in ("napari", "napari-slide-sequencer"):
        npe2pm.register(PluginManifest.from_distribution(name))
    return ViewerModel()


@pytest.fixture
def tracker(model):
    tracker = tracker_of(model)
    tracker.adopting = True
    return tracker


@pytest.fixture
def images():
    """Six sections of dark speckle on light glass."""
    stack = np.full((6, 40, 50), 230, np.uint8)
    stack[:, 8:32, 10:40] = np.random.default_rng(0).integers(20, 160, (6, 24, 30))
    return stack


@pytest.fixture
def folder(write_sections, tmp_path, images):
    return write_sections(tmp_path / "brain", images, first=1)


@pytest.fixture
def show(tracker):
    """Open what `read_series` takes in `model`, and return its project."""

    def show(source, **options):
        project = Project(Result.as_read(read_series(source, **options)))
        tracker.open(project)
        return project

    return show


@pytest.fixture
def told():
    """Return a function that gives the notifications so far."""
    with notification_manager:
        start = len(notification_manager.records)
        yield lambda: [record.message for record in notification_manager.records[start:]]
