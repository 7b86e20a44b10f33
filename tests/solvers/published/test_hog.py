import numpy as np
import pytest
from scipy import ndimage
from skimage import feature

from slide_sequencer.solvers.published.hog import (
    cell_histograms,
    central_region,
    correlation_distance,
    deviation_filter,
    hog,
    hog_picture,
    median_filter,
)


@pytest.fixture
def image():
    return ndimage.gaussian_filter(np.random.default_rng(0).random((48, 72), np.float32), 1)


def test_hog_equals_that_of_scikit_image(image):
    sizes = 4, 6, 12, 24
    for size, ours in zip(sizes, hog(image, sizes, epsilon=1e-5), strict=True):
        theirs = feature.hog(image, 9, (size, size), (2, 2), "L2")
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("degrees", [10, 50, 110, 170])
def test_a_ramp_fills_the_bin_of_its_direction(degrees):
    rows, columns = np.indices((40, 40), np.float32)
    ramp = rows * np.sin(np.radians(degrees)) + columns * np.cos(np.radians(degrees))
    (cells,) = cell_histograms(ramp, [7])
    assert cells.shape == (5, 5, 9)
    np.testing.assert_allclose(cells[2, 2], 2 * np.eye(9)[degrees // 20], atol=1e-4)


def test_distance_is_one_minus_the_squared_correlation():
    features = np.random.default_rng(0).random((5, 40))
    features[4] = 3 - 2 * features[0]
    distance = correlation_distance(features)
    np.testing.assert_allclose(distance, 1 - np.corrcoef(features) ** 2, atol=1e-12)
    assert distance[0, 4] == pytest.approx(0)


def test_a_blank_image_is_far_from_all(image):
    features = [hog(one, [8])[0] for one in (0 * image, 0 * image, image)]
    assert correlation_distance(np.array(features)).tolist() == (1 - np.eye(3)).tolist()


def test_filters(image):
    inside = np.s_[1:-1, 1:-1]
    assert (median_filter(image) == ndimage.median_filter(image, 3))[inside].all()
    deviation = ndimage.generic_filter(image, np.std, 3)
    np.testing.assert_allclose(deviation_filter(image)[inside], deviation[inside], atol=1e-4)


def test_central_region(image):
    assert np.array_equal(central_region(image, 0.5), image[12:36, 18:54])
    assert np.array_equal(central_region(image, 1), image)


def test_the_picture_draws_along_an_edge():
    edge = np.zeros((24, 36), np.float32)
    edge[6:] = 1
    picture = hog_picture(edge, 12, cell_pixels=17)
    assert picture.shape == (34, 51)
    assert (picture[7:10].max(axis=0) > 0.7).mean() > 0.8
    assert not picture[:6].any()
    assert not picture[11:].any()
