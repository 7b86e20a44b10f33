import numpy as np
import pytest

from slide_sequencer.measures.canvas import SIDE, to_canvas
from slide_sequencer.measures.pose import PLAIN, QUICK, THOROUGH, pose_free_likeness, warp
from slide_sequencer.measures.similarity import compare, describe
from slide_sequencer.model import Pose
from slide_sequencer.sample import sample_sections

POSES = [Pose(33, False, 5, -8), Pose(-120, True, -12, 3)]


@pytest.fixture(scope="module")
def canvases():
    greys = [image.mean(axis=2, dtype="f4") / 255 for image in sample_sections(12, size=160)]
    whole = np.ones((160, 160))
    return [to_canvas(np.median(g[0]) - g, whole, (80, 80), 200, SIDE) for g in greys]


def moved(canvas, pose):
    return [warp(part, pose.inverse()) for part in canvas]


@pytest.mark.parametrize("search", [QUICK, PLAIN, THOROUGH])
@pytest.mark.parametrize("pose", POSES)
def test_the_search_finds_a_pose(canvases, search, pose):
    spectra = search.spectra(search.image(*moved(canvases[5], pose)))
    [found] = search.poses(search.image(*canvases[5]), spectra)
    assert found[:, 0].argmax() == pose.mirrored
    np.testing.assert_allclose(
        found[int(pose.mirrored), 1:], [pose.angle % 360, pose.shift_y, pose.shift_x], atol=4
    )


def test_the_shortlist_ignores_poses(canvases):
    images = [QUICK.image(*canvas) for canvas in [*canvases, moved(canvases[5], POSES[1])]]
    assert pose_free_likeness(np.array(images))[-1, :-1].argmax() == 5


@pytest.mark.parametrize("pose", POSES)
def test_comparing_refines_a_rough_pose_and_ranks_by_distance(canvases, pose):
    others = [describe(*moved(canvases[at], pose)) for at in (5, 6, 9)]
    matches = compare(describe(*canvases[5]), others, [Pose(3, False, 2, -2) @ pose] * 3)
    np.testing.assert_allclose(
        matches["pose"][0], [pose.angle, pose.shift_y, pose.shift_x], atol=0.2
    )
    assert matches["fine"][0] > 0.85
    for measure in ("fine", "inner", "medium", "spots", "layout"):
        assert (np.diff(matches[measure]) < 0).all(), measure
