import numpy as np
import pytest

from slide_sequencer.model import InputError
from slide_sequencer.readers import crop, read_series, reopen, uncrop


def test_a_region_reads_its_part_of_the_slide_at_every_level(save, noise, only):
    slide = only(save("slide.png", image := noise(101, 131, 3)))
    region = crop(slide, (16, 32, 200, 41))
    assert (str(region.part), region.shape) == ("xywh=16,32,115,41", (41, 115))
    assert np.array_equal(region.read(0, np.s_[3:9, 5:20]), image[35:41, 21:36])
    assert np.array_equal(region.read(3), slide.read(3)[4:10, 2:])
    corner = crop(slide, (77, 55, 54, 46))
    for level in range(9):
        whole = corner.read(level)
        assert whole.shape[:2] == corner.level_shape(level)
        assert np.array_equal(corner.read(level, np.s_[:2, :2]), whole[:2, :2])


def test_an_outline_replaces_the_neighbour_by_glass(save, only):
    image = np.full((100, 100, 3), (230, 225, 220), np.uint8)
    image[20:40, 20:40], image[60:80, 60:80] = 50, 90
    slide = only(save("slide.png", image))
    outline = ((10, 10), (90, 10), (10, 90))
    region = crop(slide, (10, 10, 80, 80), outline=outline)
    image[60:80, 60:80] = image[0, 0]
    assert np.array_equal(region.read(), image[10:90, 10:90])
    assert np.array_equal(region.read(1, np.s_[5:, 9:]), image[20:90:2, 28:90:2])
    assert uncrop(region) == (slide, (10, 10, 80, 80), outline)
    assert reopen([(region.path, region.part)]).sections == (region,)


def test_a_region_of_a_region_refers_to_the_slide(save, noise):
    frame = read_series(save("z.tif", noise(5, 40, 40))).sections[2]
    region = crop(crop(frame, (10, 5, 20, 20)), (1, 2, 3, 4))
    assert str(region.part) == "frame=2&xywh=11,7,3,4"
    (again,) = reopen([(region.path, region.part)]).sections
    assert np.array_equal(again.read(), frame.read()[7:11, 11:14])


def test_a_region_outside_the_slide_is_refused(save, only):
    with pytest.raises(InputError, match=r"outside a\.png"):
        crop(only(save("a.png")), (50, 0, 5, 5))
