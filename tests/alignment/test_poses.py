import json

import numpy as np
import pytest

import slide_sequencer
from slide_sequencer.readers import thumbnail
from slide_sequencer.sample import sample_sections


def angles(images):
    result = slide_sequencer.assess(slide_sequencer.open(images))
    return np.array([result.poses[section.id].angle for section in result.sections])


def test_sections_that_lie_turned_in_an_upright_series_are_turned_back():
    turns = np.array([0, 0, 2, 0, 0, 0, 1, 0, 0, 2, 2, 2])
    found = angles(list(map(np.rot90, sample_sections(12, size=128), turns))) + 90 * turns
    assert np.cos(np.radians(found - found[0])).min() > 0.9


@pytest.mark.parametrize(("name", "step"), [("rat-sparse", 1), ("mouse-dab", 2)])
def test_no_block_of_a_sparse_upright_series_is_turned_on_its_head(corpus, name, step):
    folder = corpus / "series" / name
    files = json.loads((folder / "SOURCE.json").read_bytes())["files_in_true_order"][::step]
    sections = [slide_sequencer.open(folder / file).sections[0] for file in files]
    found = angles([thumbnail(each, max(each.shape)) for each in sections])
    tips = 3 * (name == "rat-sparse")  # They are little more than discs.
    assert np.abs(found[tips:]).max() < 50
