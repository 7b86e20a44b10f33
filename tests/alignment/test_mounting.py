import numpy as np

from slide_sequencer.alignment import mounting
from slide_sequencer.alignment.fields import GRID


def test_a_long_series_is_filtered_in_parts_to_the_same_distortions(monkeypatch):
    rng, ends = np.random.default_rng(0), np.array([(0, 1), (1, 2), (2, 3), (3, 4), (1, 3)])
    down, across, both, alike = rng.random((4, len(ends), GRID, GRID), "f4")
    links, held = mounting.Links(ends, down + 1j * across, both, alike), np.eye(5, 3, dtype=bool)
    whole = mounting.distortions(links, 1, held)
    monkeypatch.setattr(mounting, "MOST_VALUES", 10)
    assert np.abs(whole).mean() > 0.01
    np.testing.assert_allclose(mounting.distortions(links, 1, held), whole, atol=1e-6)
