from dataclasses import replace

import numpy as np
import pytest
from skimage.draw import disk

import slide_sequencer
from slide_sequencer.model import MaskEdit, Result
from slide_sequencer.solvers.published.shapes import section_shapes


def slide(side, radius):
    image = np.full((side, side), 240, np.uint8)
    image[disk((side / 2, side / 2), radius)] = 90
    return image


def test_features_follow_the_tissue_whatever_the_crop_or_pixel_size():
    series = slide_sequencer.open([slide(300, 90), slide(900, 90), slide(600, 180)]).series
    sizes = zip(series.sections, (2, 2, 1), strict=True)
    series = replace(series, sections=tuple(replace(s, pixel_size=size) for s, size in sizes))
    shapes = section_shapes(Result.as_read(series), series.sections)
    for row in shapes:
        assert row[:3] == pytest.approx([np.pi * 0.3**2, 0.2, 0.6], rel=0.06)


def test_a_patch_that_is_painted_out_is_not_measured():
    clean, patched = slide(200, 40), slide(200, 40)
    patched[10:50, 20:180] = 60
    result = slide_sequencer.open([clean, patched])
    strokes = np.zeros((200, 200))
    strokes[:55] = -1
    masks = {result.sections[1].id: MaskEdit.from_strokes(strokes)}
    painted = replace(result, arrangement=replace(result.arrangement, masks=masks))
    before, after = (section_shapes(one, one.sections)[:, :3] for one in (result, painted))
    assert before[1, 0] > 1.2 * before[0, 0]
    assert after[1] == pytest.approx(after[0], rel=0.03)
