import runpy

import numpy as np
import pytest

from slide_sequencer.model import InputError
from slide_sequencer.ordering.scoring import score_order


@pytest.mark.parametrize(
    ("found", "tau", "rho", "wrong_joins", "moves"),
    [
        ("abcdef", 1, 1, 0, 0),
        ("abdcef", 13 / 15, 1 - 2 / 35, 2, 1),
        ("bcdeaf", 7 / 15, 1 - 20 / 35, 2, 1),
        ("abcfed", 9 / 15, 1 - 8 / 35, 1, 2),
        ("abxcdef", 1, 1, 0, 0),
        ("abdef", 1, 1, 1, 1),
    ],
)
def test_known_scores_in_either_direction(found, tau, rho, wrong_joins, moves):
    for order in (found, found[::-1]):
        score = score_order(order, "abcdef")
        assert (score.tau, score.rho) == pytest.approx((tau, rho))
        assert (score.wrong_joins, score.moves) == (wrong_joins, moves)


def test_a_score_reads_well():
    score = score_order("abdc", "abcde")
    assert str(score) == "τ 0.6667, ρ 0.8000, wrong joins 2, moves 2, missing 1"
    assert (score.sections, score.ranks) == (tuple("abdc"), (0, 1, 3, 2))


@pytest.mark.parametrize(("found", "cause"), [("aab", "twice"), ("axy", "fewer than two")])
def test_orders_that_cannot_be_scored(found, cause):
    with pytest.raises(InputError, match=cause):
        score_order(found, "abc")


def test_the_scores_are_those_of_order_bench(corpus, monkeypatch):
    monkeypatch.syspath_prepend(corpus.parent / "bench")
    theirs = runpy.run_path(corpus.parent / "bench" / "order-bench")["score"]
    truth = [f"{i}.png" for i in range(30)]
    found = np.random.default_rng(0).permutation(truth).tolist()[:29]
    expected, ours = theirs([{"file": f} for f in found], truth, {}), score_order(found, truth)
    assert [ours.tau, ours.rho, ours.wrong_joins, ours.moves] == pytest.approx(
        [expected[key] for key in ("tau", "rho", "wrong", "moves")]
    )
