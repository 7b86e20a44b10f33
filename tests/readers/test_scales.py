"""Pixels that are not square, and resolution tags."""

import cv2
import numpy as np
import pytest

from slide_sequencer.readers import add_sections, crop, read_series, reopen, uncrop
from slide_sequencer.sample import sample_sections


@pytest.mark.parametrize(("width", "height"), [(1, 2), (3, 1)])
def test_oblong_pixels_are_repeated_until_square(save, only, noise, width, height):
    image = noise(12, 16)
    path = save("a.ome.tif", image, metadata={"PhysicalSizeX": width, "PhysicalSizeY": height})
    (array,) = read_series([image], pixel_size=width, pixel_height=height).sections
    expected = image.repeat(height, axis=0).repeat(width, axis=1)[..., None]
    for section in (only(path), array):
        assert section.pixel_size == 1
        assert np.array_equal(section.read(), expected)
        assert np.array_equal(section.read(0, np.s_[3:7, 5:]), expected[3:7, 5:])
        assert section.read(2).shape[:2] == section.level_shape(2)


def test_a_region_of_oblong_pixels_counts_in_those_of_the_file(save, only, noise):
    image = noise(12, 16)
    slide = only(save("a.ome.tif", image, metadata={"PhysicalSizeX": 1, "PhysicalSizeY": 2}))
    region = crop(slide, (3, 4, 5, 10))
    assert str(region.part) == "xywh=3,2,5,5"
    assert np.array_equal(region.read()[::2, :, 0], image[2:7, 3:8])
    assert reopen([(slide.path, "xywh=3,2,5,5")]).sections == (region,)


@pytest.fixture(scope="module")
def tissue():
    return sample_sections(12, size=160)


@pytest.fixture
def scans(tmp_path, save, tissue):
    """Save sections as scanned at `usual` dpi, except some with a tag and a true resolution."""

    def write(usual, odd, suffix="png"):
        for index, image in enumerate(tissue):
            tag, true = odd.get(index, (usual, usual))
            zoom = true / usual
            image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            save(
                f"{index}.{suffix}",
                image,
                **{"resolution" if suffix == "tif" else "dpi": (tag, tag)},
            )
        return read_series(tmp_path)

    return write


def dpis(series):
    return [size and round(25_400 / size) for size in (s.pixel_size for s in series.sections)]


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
@pytest.mark.parametrize(("usual", "other"), [(600, 300), (300, 600), (1200, 600)])
def test_scans_at_two_resolutions_share_one_scale(scans, suffix, usual, other):
    series = scans(usual, dict.fromkeys(range(4), (other, other)), suffix)
    assert dpis(series) == [other] * 4 + [usual] * 8
    assert dpis(reopen((s.path, s.part) for s in series.sections[::-1]))[::-1] == dpis(series)


@pytest.mark.parametrize("index", [0, 6, 11])
@pytest.mark.parametrize(("usual", "tag"), [(600, 300), (600, 72), (300, 1200), (1200, 2400)])
def test_the_dpi_of_an_image_that_was_saved_again_means_nothing(scans, usual, tag, index):
    assert dpis(scans(usual, {index: (tag, usual)})) == [1200 if usual == 1200 else None] * 12


def test_an_image_that_was_saved_again_takes_the_scale_that_it_has(scans):
    odd = dict.fromkeys((2, 5, 8), (300, 300)) | {6: (72, 300), 7: (96, 600)}
    assert dpis(scans(600, odd))[5:9] == [300, 300, 600, 300]


def test_the_tissue_decides_and_not_the_size_of_the_image(scans, save, tissue, tmp_path):
    scans(600, {})
    half = cv2.resize(tissue[5], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    save("5.png", np.pad(half, [(40, 40), (40, 40), (0, 0)], "edge"), dpi=(300, 300))
    assert dpis(read_series(tmp_path))[4:7] == [600, 300, 600]


def test_a_late_scan_and_its_regions_are_brought_to_scale(scans):
    first, *rest = (section.path for section in scans(600, {0: (300, 300)}).sections)
    late = crop(read_series(first).sections[0], (5, 5, 50, 50), name="late")
    series = add_sections(read_series(rest), [late])
    assert dpis(series) == [600] * 11 + [300]
    assert series.sections[-1].name == "late"
    assert series.scale(uncrop(series.sections[-1])[0]) == 2
