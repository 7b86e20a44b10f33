from types import SimpleNamespace

import numpy as np

from slide_sequencer.solvers.match.torn import find_homes


def test_only_a_torn_section_far_from_its_place_gets_a_home():
    detail = 0.6 / np.maximum(np.abs(np.subtract.outer(range(16), range(16))), 1)
    detail[4] *= 0.4
    detail[:, 4] *= 0.4
    np.fill_diagonal(detail, np.nan)
    likeness = SimpleNamespace(detail=detail)
    assert find_homes(likeness, [0, 1, 2, 3, *range(5, 16), 4]) == {(4, 3), (4, 5)}
    assert find_homes(likeness, list(range(16))) == set()
