"""Work that version 0.1.0 saved opens whole, and gives the stack that 0.1.0 exported.

The folder holds two slides of different pixel sizes, each with a file for each channel, split into
boxes and polygons. Every kind of edit was made before they were saved and exported.
"""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from platformdirs import user_state_path

import slide_sequencer
from slide_sequencer.model import HandPose, Pose
from slide_sequencer.project.autosave import find_unsaved

RELEASED = Path(__file__).with_name("version_0.1.0")


def offered_back(home):
    """Put the autosave where 0.1.0 did, and return the file that is offered for the images."""
    slides = home / "slides"
    key = hashlib.sha256(ascii(str(slides)).encode()).hexdigest()[:16]
    folder = user_state_path("napari-slide-sequencer", appauthor=False) / "autosave"
    folder.mkdir(parents=True)
    text = (home / "autosave.sequencer.json").read_text()
    moved = text.replace('"/data/slides"', f'"{slides.as_posix()}"')
    (folder / f"{key}_40d683ea_slides.sequencer.json").write_text(moved)
    [kept] = find_unsaved(slide_sequencer.open(slides).series)
    return kept.path


@pytest.mark.parametrize("name", ["work.sequencer.json", "order.csv", "autosave"])
def test_it_opens_whole_and_gives_the_same_stack(name, tmp_path):
    home = shutil.copytree(RELEASED, tmp_path / "work")
    result = slide_sequencer.open(offered_back(home) if name == "autosave" else home / name)
    edits, order = result.arrangement, result.arrangement.order
    assert (edits.first, edits.last, order[2], edits.kept) == (order[0], order[7], None, {order[4]})
    assert (len(edits.aside), edits.confirmed) == (1, {edits.joins[3]})
    assert edits.hand_poses == {order[1]: HandPose(True), order[5]: HandPose(False, 12.5)}
    assert edits.orientation == Pose(90, True)
    assert list(edits.masks) == ([] if name == "order.csv" else [order[0]])
    assert (result.channel_name, result.pixel_size, result.spacing) == ("GFP", 2, 120)
    assert (result.is_assessed, result.run.solver) == (True, "match")

    slide_sequencer.export(result, tmp_path / "stack.ome.tif")
    with np.load(RELEASED / "stack.npz") as exported:
        expected = exported["aligned"].astype(int)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "stack.ome.tif"), expected, atol=1)
