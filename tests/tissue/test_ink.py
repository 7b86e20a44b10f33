import cv2
import numpy as np
import pytest

import slide_sequencer
from slide_sequencer.matching.framing import View, survey
from slide_sequencer.tissue.ink import find_glowing_ink

BLUE = 20, 40, 130


@pytest.fixture
def glowing():
    """Green tissue on dark glass."""
    image = np.random.default_rng(0).integers(0, 6, (190, 190, 3), np.uint8)
    return image + cv2.ellipse(np.zeros_like(image), (95, 95), (55, 40), 0, 0, 360, (0, 90, 0), -1)


def test_a_glowing_ring_and_a_stroke_are_found_and_no_tissue(glowing):
    marked = cv2.line(cv2.circle(glowing.copy(), (95, 95), 85, BLUE, 4), (4, 4), (9, 30), BLUE, 4)
    ink = find_glowing_ink(marked)
    assert ink[(marked == BLUE).all(axis=2)].all()
    assert not ink[glowing[..., 1] > 50].any()


def test_a_rim_a_tract_and_a_lobe_in_another_channel_are_tissue(glowing):
    cv2.ellipse(glowing, (95, 95), (58, 43), 0, 0, 360, BLUE, 4)
    cv2.line(glowing, (70, 95), (120, 95), BLUE, 3)
    cv2.circle(glowing, (165, 30), 18, BLUE, -1)
    assert not find_glowing_ink(glowing).any()


def test_a_glowing_ring_does_not_enlarge_its_section(glowing):
    images = [glowing, cv2.circle(glowing.copy(), (95, 95), 85, BLUE, 4)]
    plain, ringed = (survey(View(s, None, None)) for s in slide_sequencer.open(images).sections)
    assert ringed["radius"] == pytest.approx(plain["radius"], rel=0.05)
