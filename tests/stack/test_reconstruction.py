import numpy as np

from slide_sequencer.stack.reconstruction import without_streaks


def test_grain_goes_only_where_sections_lie_far_apart():
    plane = np.full((600, 600, 5), 1000, np.uint16)
    plane[:, 300:] = 3000
    grainy = plane + np.random.default_rng(0).integers(0, 400, plane.shape, np.uint16)

    assert without_streaks(grainy, 3) is grainy
    smooth = without_streaks(grainy, 30)
    assert smooth.dtype == np.uint16
    assert smooth[:, :280].std() < grainy[:, :280].std() / 8
    assert np.allclose(smooth[:, [290, 310]].mean(axis=(0, 2)), (1200, 3200), atol=10)
