from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from slide_sequencer.model import MaskEdit, MaskSettings, Result, Settings, edits
from slide_sequencer.readers import masks, read_series
from slide_sequencer.readers.masks import tissue_masks


@pytest.fixture
def result():
    """Two channels of dim fluorescence: a square on the left in one, on the right in the other."""
    image = np.full((60, 100, 2), 100, np.uint16)
    image[15:45, 10:40, 0] = image[15:45, 60:90, 1] = 400
    return Result.as_read(read_series([image, image + 1], channel_axis=-1))


def squares(result):
    return [[mask[30, 25], mask[30, 75]] for mask in tissue_masks(result)]


def test_masks_follow_the_channel_and_the_settings(result):
    assert squares(result) == [[True, True]] * 2
    assert squares(replace(result, settings=Settings(channel=1))) == [[False, True]] * 2
    dark = Settings(mask=MaskSettings(polarity="dark"))
    assert squares(replace(result, settings=dark)) == [[False, False]] * 2


def test_only_a_painted_section_is_measured_again(result, monkeypatch):
    tissue_masks(result)
    edit = MaskEdit.from_strokes(np.array([[-1, 0]]))
    painted = replace(result, arrangement=edits.paint_mask(result.arrangement, [1], edit))
    monkeypatch.setattr(masks, "tissue_and_faint", find := Mock(wraps=masks.tissue_and_faint))
    tissue_masks(painted)
    assert find.call_count == 1
    assert squares(painted) == [[True, True], [False, True]]
