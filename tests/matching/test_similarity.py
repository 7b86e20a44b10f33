import cv2
import numpy as np
import pytest

from slide_sequencer.matching.canvas import to_canvas, warp
from slide_sequencer.matching.comparing import compare, search
from slide_sequencer.matching.description import describe
from slide_sequencer.matching.pose_search import (
    AS_MOUNTED,
    UPRIGHT,
    power_spectrum,
    spectral_correlations,
)
from slide_sequencer.model import Pose
from slide_sequencer.sample import sample_sections

POSES = [Pose(33, False, 5, -8), Pose(-120, True, -12, 3)]


@pytest.fixture(scope="module")
def canvases():
    greys = [image.mean(axis=2, dtype="f4") / 100 for image in sample_sections(24, size=160)]
    whole = np.ones((160, 160), "f4")
    return [to_canvas(np.median(g[0]) - g, whole, (80, 80), 200) for g in greys]


def moved(canvas, pose):
    return [warp(part, pose.inverse()) for part in canvas]


def searched(fixed, *moving):
    return search([fixed] * len(moving), moving)


def compared(fixed, *moving):
    fixed, *moving = (describe(*canvas) for canvas in (fixed, *moving))
    return compare([fixed] * len(moving), moving, searched(fixed, *moving))


@pytest.mark.parametrize("pose", POSES)
def test_the_search_finds_a_pose_and_the_best_upright_one(canvases, pose):
    [found] = searched(describe(*canvases[10]), describe(*moved(canvases[10], pose)))
    assert found[:, 0].argmax() == pose.mirrored
    expected = [pose.angle, pose.shift_y, pose.shift_x]
    np.testing.assert_allclose(found[int(pose.mirrored), 1:], expected, atol=4)
    assert abs(found[AS_MOUNTED, 1]) < UPRIGHT + 6


def test_the_shortlist_ignores_poses(canvases):
    every = [*canvases[::2], moved(canvases[10], POSES[1])]
    spectra = np.array([power_spectrum(describe(*canvas).search[0]) for canvas in every])
    assert np.vstack(list(spectral_correlations(spectra, 5)))[-1, :-1].argmax() == 5


@pytest.mark.parametrize("pose", POSES)
def test_comparing_refines_the_pose_and_ranks_by_distance(canvases, pose):
    found = compared(canvases[10], *(moved(canvases[at], pose) for at in (10, 11, 13, 18)))
    expected = [pose.angle, pose.shift_y, pose.shift_x, 1]
    np.testing.assert_allclose(found["pose"][0, int(pose.mirrored)], expected, atol=0.2)
    assert found["detail"][0] > 0.85
    for measure in ("detail", "edges", "layout", "coarse"):
        assert (np.diff(found[measure]) < 0).all(), measure


def stretched(canvas):
    rows, columns = np.indices(canvas.shape, "f4")
    rows, columns = 1.05 * rows - 5 + 1.5 * np.sin(columns / 20), 0.97 * columns + 3
    return cv2.remap(canvas, columns, rows, cv2.INTER_CUBIC)


@pytest.mark.parametrize(
    "harm",
    [
        lambda canvas: canvas / 8,
        lambda canvas: np.sqrt(canvas.clip(0) + 0.1) - 0.3,
        lambda canvas: canvas * (np.arange(len(canvas)) < 115),
        stretched,
    ],
    ids=["pale", "another tone", "a lost piece", "stretched"],
)
def test_a_harmed_neighbour_shares_more_detail_than_the_section_after_it(canvases, harm):
    canvas, weight = canvases[11]
    harmed, after = compared(canvases[10], (harm(canvas).astype("f4"), weight), canvases[12])
    assert harmed["detail"] > after["detail"]


def test_a_second_opinion_finds_the_pose_under_uneven_light(canvases):
    rng = np.random.default_rng(0)
    pose, (canvas, weight) = POSES[0], canvases[10]
    clouds = [
        cv2.GaussianBlur(rng.normal(size=canvas.shape).astype("f4"), (0, 0), 12) for _ in "ab"
    ]
    fixed = describe(canvas + 40 * clouds[0], weight)
    moving = describe(*moved((canvas + 40 * clouds[1], weight), pose))
    misled = np.array([[(0.3, 170, 20, 20)] * 3], "f4")
    [found] = compare([fixed], [moving], misled)
    assert found["pose"][np.nanargmax(found["agreement"]), 0] == pytest.approx(pose.angle, abs=2)
