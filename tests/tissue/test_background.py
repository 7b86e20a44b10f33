import cv2
import numpy as np
import pytest

from slide_sequencer.tissue.background import find_padding


@pytest.mark.parametrize(("padding", "glass"), [(1, 0.92), (0, 0.92), (0, 0.02)])
def test_padding_is_told_from_the_glass_inside_it(padding, glass):
    grey = np.pad(
        cv2.circle(np.full((80, 90), glass, "f4"), (40, 40), 20, 0.5, -1),
        15,
        constant_values=padding,
    )
    found, level = find_padding(grey)
    assert level == pytest.approx(glass)
    assert found[:15].all()
    assert not found[20:-20, 20:-20].any()


def test_even_tissue_on_black_is_not_glass():
    found, level = find_padding(cv2.circle(np.zeros((100, 100), "f4"), (50, 50), 40, 0.4, -1))
    assert (found.any(), level) == (False, 0)
