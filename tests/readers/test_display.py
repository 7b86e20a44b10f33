import numpy as np
import pytest

from slide_sequencer.readers import channel_colors, display_range, preview, read_series, thumbnail


def section_of(image, **options):
    return read_series([image], **options).sections[0]


@pytest.fixture
def disc():
    return np.hypot(*np.ogrid[-300:300, -450:450]) < 200


def test_preview_has_the_side_asked_for_and_never_enlarges(noise):
    section = section_of(noise(600, 900, 2, dtype=np.uint16))
    assert preview(section, 300).shape == (200, 300, 2)
    assert preview(section, 300).dtype == np.uint16
    assert preview(section, 300) is preview(section, 300)
    assert np.array_equal(preview(section, 2000), section.read())
    assert preview(section_of(noise(1, 900)), 100).shape == (1, 100, 1)


@pytest.mark.parametrize(("dtype", "unit"), [("u2", 1), ("f4", 1e-6), ("i4", 1)])
def test_dim_images_with_hot_pixels_and_nan_are_visible(disc, dtype, unit):
    image = ((100 + 60 * disc) * unit).astype(dtype)
    specks = np.random.default_rng(0).random(disc.shape)
    image[specks < 0.003] = 65535
    if dtype == "f4":
        image[specks > 0.95], image[:20], image[50, 50] = np.nan, np.nan, np.inf
    section = section_of(image)
    picture = thumbnail(section, 90)
    assert np.isfinite(preview(section)).all()
    assert (picture.shape, picture.dtype) == ((60, 90, 3), np.uint8)
    assert picture[25:35, 40:50].min() > 200
    assert picture[:, :10].max() < 30
    assert np.array_equal(section.read()[..., 0], image, equal_nan=True)


def test_8_bit_pictures_are_shown_as_they_are_unless_dim(smooth, disc):
    image = smooth(60, 90)
    assert np.array_equal(thumbnail(section_of(image)), image)
    assert np.array_equal(thumbnail(section_of(image[..., 0]))[..., 1], image[..., 0])
    dim = np.dstack([disc * 0, disc * 30, disc * 0]).astype(np.uint8)
    assert thumbnail(section_of(dim), 90)[30, 45].tolist() == [0, 255, 0]


@pytest.mark.parametrize("value", [0.0, 7.0, -7.0, np.nan])
def test_a_blank_image_has_a_range_and_a_thumbnail(value):
    section = section_of(np.full((9, 9), value))
    ((low, high),) = display_range([section])
    assert low < high
    assert np.ptp(thumbnail(section)) == 0


def test_each_channel_gets_its_own_range_and_colour(disc):
    image = np.dstack([disc * 50, ~disc * 5000]).astype(np.uint16)
    sections = read_series([image, image * 2]).sections
    assert display_range(sections) == [(0, 100), (0, 10_000)]
    assert channel_colors(sections[0]) == ["#00ff00", "#ff00ff"]
    assert thumbnail(sections[0], 90)[30, [45, 0]].tolist() == [[0, 255, 0], [255, 0, 255]]
