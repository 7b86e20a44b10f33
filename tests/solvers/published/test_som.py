import json
from itertools import permutations

import numpy as np
import pytest
from skimage.draw import ellipse

import slide_sequencer
from slide_sequencer.model import Cancelled, InputError, Work
from slide_sequencer.solvers.published.kohonen import (
    learning_rate,
    neighbourhood_width,
    self_organising_chain,
    sum_of_squared_distances,
)
from slide_sequencer.solvers.published.path import shortest_path
from slide_sequencer.solvers.published.som import SomParameters, scaled_features

POINTS = np.random.default_rng(0).random((8, 3))


def test_equations_1_7_and_8():
    points = np.array([[0, 0], [3, 4], [1, 0]])
    assert sum_of_squared_distances(points, np.array([0, 2, 1])) == 1 + 20
    assert [learning_rate(0), learning_rate(1000)] == pytest.approx([0.5, 0.5 / np.e])
    assert [neighbourhood_width(n, 20) for n in (0, 500, 1000)] == pytest.approx([20, 2, 0.2])


@pytest.mark.parametrize("squared", [False, True])
def test_restarts_find_the_optimum_and_keep_the_best_of_all_steps(squared):
    chain = self_organising_chain(POINTS, neurons=12, restarts=50, squared=squared)
    optimum = sum_of_squared_distances(POINTS, np.array(list(permutations(range(8))))).min()
    assert chain.ssd == pytest.approx(optimum)
    assert chain.ssd == pytest.approx(sum_of_squared_distances(POINTS, chain.order))
    assert chain.ssd == chain.history.min()
    winners = np.square(POINTS[:, None] - chain.neurons).sum(axis=2).argmin(axis=1)
    assert (np.diff(winners[chain.order]) >= 0).all()


def test_the_neurons_start_inside_the_bounding_box():
    points = POINTS * [1, 0.01, 5] + [10, -3, 0]
    neurons = self_organising_chain(points, neurons=200, steps=1, sigma=0.1).neurons
    assert (neurons >= points.min(axis=0) - 1e-6).all()
    assert (neurons <= points.max(axis=0) + 1e-6).all()
    assert (np.ptp(neurons, axis=0) > 0.9 * np.ptp(points, axis=0)).all()


def test_a_seed_repeats_a_run():
    first, again, other = (
        self_organising_chain(POINTS, neurons=12, steps=300, restarts=3, rng=seed)
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first.history, again.history)
    assert np.array_equal(first.neurons, again.neurons)
    assert not np.array_equal(first.history, other.history)


def test_identical_points_and_a_vanished_neighbourhood():
    chain = self_organising_chain(np.ones((4, 1)), neurons=6, steps=5000)
    assert sorted(chain.order) == [0, 1, 2, 3]
    assert np.isfinite(chain.neurons).all()


def test_training_can_be_cancelled():
    def progress(step, done, total):
        if done:
            raise Cancelled

    with pytest.raises(Cancelled):
        self_organising_chain(POINTS, neurons=12, work=Work(progress=progress))


def test_the_user_chooses_features_and_scaling():
    shapes = np.array([[0.1, 0.2, 0.5, 0.7], [0.3, 0.4, 0.5, 0.9]])
    chosen = SomParameters(area=2, mean_distance=0)
    np.testing.assert_allclose(scaled_features(shapes, chosen), [[0.2, 0.5, 0.7], [0.6, 0.5, 0.9]])
    stretched = chosen.model_copy(update={"scaling": "range"})
    np.testing.assert_allclose(scaled_features(shapes, stretched), [[0, 0, 0], [2, 0, 1]])


@pytest.fixture
def cone():
    """Growing ellipses, each turned, shifted and stained differently; shuffled, with the ranks."""
    rng = np.random.default_rng(0)
    ranks, images = rng.permutation(12), []
    for rank in ranks:
        image = np.full((160, 160), rng.integers(225, 250), np.uint8)
        centre, turn = rng.integers(70, 90, 2), rng.uniform(0, 3)
        image[ellipse(*centre, 15 + 2 * rank, 25 + 3 * rank, rotation=turn)] = rng.integers(40, 170)
        images.append(image)
    return images, ranks


def test_som_orders_a_cone_however_it_is_mounted_and_stained(cone):
    images, ranks = cone
    result = slide_sequencer.order(images, "som")
    found = [ranks[result.series.sections.index(section)] for section in result.sections]
    assert found in (list(range(12)), list(range(11, -1, -1)))
    assert result.run.details.chain.neurons.shape == (18, 4)


def test_som_needs_a_feature(cone):
    with pytest.raises(InputError, match="at least one feature"):
        slide_sequencer.order(cone[0], "som", area=0, mean_distance=0, diameter=0, eccentricity=0)


def test_som_nears_the_optimum_on_the_engine(corpus):
    folder = corpus / "series" / "engine"
    names = json.loads((folder / "SOURCE.json").read_bytes())["files_in_true_order"]
    som = slide_sequencer.order([folder / name for name in names[30:50]], "som").run.details
    best = shortest_path(np.square(som.points[:, None] - som.points).sum(axis=2)).order
    assert som.chain.ssd <= 1.01 * sum_of_squared_distances(som.points, np.array(best))
