import numpy as np
import pytest

from slide_sequencer.alignment.banded import solve_banded


@pytest.mark.parametrize("n", [1, 2, 9])
def test_each_system_is_solved(n):
    rng = np.random.default_rng(0)
    bands, forces = rng.uniform(-1, 1, (n, 4, 5)), rng.normal(size=(n, 5, 2)) @ (1, 1j)
    bands[:, 0] += 8
    bands[np.add.outer(range(n), range(4)) >= n] = 0
    found = solve_banded(bands.copy(), forces.copy())
    for k in range(5):
        upper = sum(np.eye(n, k=lag) * bands[:, lag, k, None] for lag in range(4))
        np.testing.assert_allclose((upper + np.triu(upper, 1).T) @ found[:, k], forces[:, k])
