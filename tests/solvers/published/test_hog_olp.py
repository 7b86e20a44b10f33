import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import slide_sequencer
from slide_sequencer.matching.series import matching_of
from slide_sequencer.model import Constraints, Pose, Work
from slide_sequencer.ordering.scoring import score_order
from slide_sequencer.sample import remount, sample_sections
from slide_sequencer.solvers import get_solver
from slide_sequencer.solvers.base import Problem
from slide_sequencer.solvers.published.hog_distances import random_cell_sizes
from slide_sequencer.solvers.published.hog_olp import HogParameters, spanning_trees
from slide_sequencer.solvers.published.leaf_permutation import degree_two_count

ON_HOG = "hog-olp", "tsp", "olo", "gw", "hc"


def problem_of(images):
    """Return the problem, and its indices in the order of the images."""
    result = slide_sequencer.open(images)
    evidence = matching_of(result, Work()).evidence
    return Problem(result, evidence, Constraints(), Work()), [
        evidence.index[section] for section in result.arrangement.placed
    ]


def solve(name, problem, constraints=None, **parameters):
    solver = get_solver(name)
    return solver.solve(
        replace(problem, constraints=constraints or Constraints()),
        solver.parameters(**parameters),
        0,
    )


@pytest.fixture(scope="module")
def remounted():
    rng = np.random.default_rng(0)
    poses = [Pose(rng.uniform(0, 360), i % 3 == 0, *rng.uniform(-8, 8, 2)) for i in range(20)]
    return problem_of(list(map(remount, sample_sections(20, size=160), poses)))


@pytest.mark.parametrize("name", ["hog-olp", "tsp", "olo"])
def test_turned_and_mirrored_sections_are_ordered(remounted, name):
    problem, truth = remounted
    assert solve(name, problem).order in (truth, truth[::-1])


def test_that_is_owed_to_the_pre_alignment(remounted):
    problem, truth = remounted
    assert score_order(solve("hog-olp", problem, align="never").order, truth).wrong_joins > 5


def test_baselines_share_the_matrix_of_the_tree_most_like_a_path(remounted):
    problem, _ = remounted
    trees = spanning_trees(problem, HogParameters(), 0).trees
    assert degree_two_count(trees[0].tree) == max(degree_two_count(one.tree) for one in trees)
    for name in ON_HOG:
        options = {"trees": 1} if name == "hog-olp" else {}
        assert np.array_equal(solve(name, problem, **options).details.distance, trees[0].distance)


def test_cell_sizes_are_random_within_the_papers_range():
    draws = [random_cell_sizes(100, 10, rng=seed) for seed in range(100)]
    assert set().union(*draws) == set(range(4, 40))
    assert draws[0] == random_cell_sizes(100, 10, rng=0) != draws[1]


def test_tsp_keeps_joins_and_says_that_it_is_exact(remounted):
    problem, truth = remounted
    solution = solve("tsp", problem, Constraints(joins=((truth[2], truth[15]),)))
    assert abs(solution.order.index(truth[2]) - solution.order.index(truth[15])) == 1
    assert "exact" in solution.notes[0]


def test_tsp_says_when_it_is_heuristic(remounted, monkeypatch):
    monkeypatch.setattr("slide_sequencer.solvers.published.path.EXACT_UP_TO", 12)
    assert "heuristic" in solve("tsp", remounted[0]).notes[0]


@pytest.mark.parametrize("name", ["som", *ON_HOG])
@pytest.mark.parametrize("kind", ["blank", "identical", "noise", "three"])
def test_any_input_ends_with_each_section_once(name, kind):
    noise = list(np.random.default_rng(0).integers(255, size=(7, 40, 40), dtype=np.uint8))
    blank = [0 * noise[0]] * 5
    images = {"blank": blank, "identical": noise[:1] * 7, "noise": noise, "three": noise[:3]}[kind]
    problem, truth = problem_of(images)
    assert sorted(solve(name, problem).order) == sorted(truth)


@pytest.mark.parametrize("crop", [np.s_[:, :], np.s_[22:64, 28:73]], ids=["whole", "close"])
def test_the_teapot_comes_out_as_its_cycle(crop):
    script = runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "papers_teapot.py")
    problem, truth = problem_of([view[crop] for view in script["teapot_views"](100)])
    for name in ("hog-olp", "tsp", "olo"):
        steps = np.diff(np.argsort(truth)[solve(name, problem).order]) % 100
        assert set(steps) in ({1}, {99}), name


@pytest.mark.parametrize("series", ["mouse-dab", "mouse-lesion", "engine"])
def test_real_series(corpus, series):
    folder = corpus / "series" / series
    names = json.loads((folder / "SOURCE.json").read_bytes())["files_in_true_order"]
    problem = problem_of(folder)[0]
    found = [problem.evidence.sections[i].path.name for i in solve("hog-olp", problem).order]
    assert score_order(found, names).tau >= 0.98
