from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slide_sequencer.model import Pose, Transform, Warp

SHIFTS = st.floats(-50, 50)
POSES = st.builds(Pose, st.floats(-180, 180), st.booleans(), SHIFTS, SHIFTS, st.floats(0.2, 5))


def test_a_pose_turns_and_scales_about_the_centre():
    transform = Transform.from_pose((11, 21), Pose(90, False, 3, -4, 1.5), scale=2)
    np.testing.assert_allclose(transform.forward([(5, 10), (5, 20)]), [(3, -4), (-27, -4)])
    assert transform.scale == pytest.approx(3)


@given(POSES)
def test_inverse_undoes_forward(pose):
    transform, points = Transform.from_pose((20, 45), pose), np.arange(12.0).reshape(2, 3, 2)
    np.testing.assert_allclose(transform.inverse(transform.forward(points)), points, atol=1e-9)


@given(POSES)
def test_bounds_are_those_of_the_outer_corners(pose):
    transform = Transform.from_pose((20, 45), pose)
    corners = transform.forward([(y, x) for y in (-0.5, 19.5) for x in (-0.5, 44.5)])
    np.testing.assert_allclose(transform.bounds(), [*corners.min(0), *corners.max(0)], atol=1e-9)


@given(POSES, st.integers(0, 3), st.integers(0, 3))
def test_levels_keep_the_corners_of_pixels_in_place(pose, own, level):
    transform = Transform.from_pose((64, 32), pose)
    corner = np.array([16, 24])
    np.testing.assert_allclose(
        (transform.at_levels(own, level).forward(corner / 2**own - 0.5) + 0.5) * 2**level,
        transform.forward(corner - 0.5) + 0.5,
        atol=1e-9,
    )


def test_a_warp_holds_both_ways_at_every_level():
    offsets = np.random.default_rng(0).normal(0, 0.01, (7, 9, 2))
    warp = Warp.from_offsets((0.1, 0, 0.9, 1), offsets)
    transform = Transform.from_pose((301, 203), Pose(30, True, 5, -8), 1.5, warp)
    points = np.random.default_rng(1).uniform(0, 1, (500, 2)) * (301, 203) - 0.5
    placed = transform.forward(points)
    assert np.abs(placed - replace(transform, warp=None).forward(points)).max() > 3
    np.testing.assert_allclose(transform.inverse(placed), points, atol=1e-3)
    reduced = transform.at_levels(2, 1).forward((points + 0.5) / 4 - 0.5)
    np.testing.assert_allclose(reduced, (placed + 0.5) / 2 - 0.5, atol=1e-3)
    top, left, bottom, right = transform.bounds()
    assert ((placed >= (top, left)) & (placed <= (bottom, right))).all()
