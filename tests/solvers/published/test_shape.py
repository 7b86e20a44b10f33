import numpy as np
import pytest
from skimage.draw import ellipse
from skimage.transform import rotate

from slide_sequencer.solvers.published.shape import shape_features

SHAPE = 400, 500


def ellipse_mask(a, b, centre=(200, 250)):
    mask = np.zeros(SHAPE, bool)
    mask[ellipse(*centre, b, a)] = True
    return mask


def test_disc():
    area, mean_distance, diameter, eccentricity = shape_features(ellipse_mask(100, 100))
    assert area == pytest.approx(np.pi * 100**2 / (400 * 500), rel=0.005)
    assert mean_distance == pytest.approx(2 / 3 * 100 / 400, rel=0.005)
    assert diameter == pytest.approx(200 / 400, rel=0.005)
    assert eccentricity == pytest.approx(0, abs=1e-6)


def test_ellipse():
    area, _, diameter, eccentricity = shape_features(ellipse_mask(150, 90))
    assert area == pytest.approx(np.pi * 150 * 90 / (400 * 500), rel=0.005)
    assert diameter == pytest.approx(300 / 400, rel=0.01)
    assert eccentricity == pytest.approx(0.8, rel=0.005)


def test_square():
    mask = np.zeros(SHAPE, bool)
    mask[50:250, 100:300] = True
    mean_distance = 200 * (2**0.5 + np.arcsinh(1)) / 6
    expected = [200**2 / (400 * 500), mean_distance / 400, 199 * 2**0.5 / 400, 0]
    assert shape_features(mask) == pytest.approx(expected, abs=1e-4)


def test_area_is_that_of_the_two_largest_pieces():
    mask = np.zeros((100, 100), bool)
    mask[:10, :10] = mask[20:40, 20:40] = mask[50:80, 50:80] = True
    assert shape_features(mask)[0] == pytest.approx((20**2 + 30**2) / 100**2)


@pytest.mark.parametrize("angle", [0, 17, 90, 211])
def test_rotation_shift_and_mirroring_change_nothing(angle):
    mask = ellipse_mask(110, 50) | ellipse_mask(30, 70, (160, 310))
    moved = np.roll(rotate(mask[:, ::-1], angle, order=0), (23, -41), (0, 1))
    assert shape_features(moved) == pytest.approx(shape_features(mask), rel=0.01)


def test_a_common_frame_undoes_cropping_but_not_scale():
    mask = ellipse_mask(100, 60)
    whole = shape_features(mask)
    assert shape_features(mask[100:300, 120:400], frame=SHAPE) == pytest.approx(whole)
    halved = shape_features(mask[::2, ::2], frame=SHAPE)
    assert halved == pytest.approx(whole * [0.25, 0.5, 0.5, 1], rel=0.02)


def test_empty_mask_and_single_pixel():
    mask = np.zeros((10, 10), bool)
    assert shape_features(mask).tolist() == [0, 0, 0, 0]
    mask[3, 4] = True
    assert shape_features(mask).tolist() == [0.01, 0, 0, 0]
