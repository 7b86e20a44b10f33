from itertools import permutations

import numpy as np
import pytest

from slide_sequencer.model import Constraints
from slide_sequencer.solvers.published import path


def random_distances(n, seed):
    distance = np.random.default_rng(seed).normal(size=(n, n))
    return distance + distance.T


def length(distance, order):
    return distance[order[:-1], order[1:]].sum()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "constraints", [Constraints(), Constraints(((0, 1), (1, 5))), Constraints(((2, 3),), 3, 6)]
)
def test_the_path_is_the_shortest_of_all(seed, constraints):
    distance = random_distances(7, seed)
    allowed = [list(order) for order in permutations(range(7)) if constraints.kept_by(order)]
    order, exact = path.shortest_path(distance, constraints)
    assert exact
    assert constraints.kept_by(order)
    assert constraints.first in (None, order[0])
    assert length(distance, order) == pytest.approx(min(length(distance, o) for o in allowed))


def test_a_long_series_is_solved_but_not_called_exact():
    places = np.random.default_rng(0).permutation(150)
    order, exact = path.shortest_path(np.abs(np.subtract.outer(places, places)))
    assert set(np.abs(np.diff(places[order]))) == {1}
    assert not exact


def test_running_out_of_rounds_still_gives_a_path_within_the_constraints(monkeypatch):
    monkeypatch.setattr(path, "ROUNDS", 1)
    monkeypatch.setattr(path, "FEWEST_ROUNDS", 1)
    points = np.random.default_rng(0).random((50, 2))
    constraints = Constraints(((0, 1),), 2, 3)
    order, exact = path.shortest_path(np.linalg.norm(points[:, None] - points, axis=2), constraints)
    assert sorted(order) == list(range(50))
    assert constraints.kept_by(order)
    assert not exact
