"""Each weight decides an order by itself, when nothing else tells the sections apart."""

import numpy as np
import pytest

from slide_sequencer.matching.evidence import TRAITS
from slide_sequencer.matching.moves import worth_of
from slide_sequencer.matching.similarity import COMPARISON
from slide_sequencer.matching.worth import Worth

COUNT = 12
TRUE = np.arange(COUNT)
PAIRS = np.argwhere(np.triu(np.ones((COUNT, COUNT)), 1))
LAG = PAIRS[:, 1] - PAIRS[:, 0]
SWAPPED = np.array([0, 1, 2, 3, 5, 4, *range(6, COUNT)])


def worth(**values):
    comparisons, traits = np.zeros(len(PAIRS), COMPARISON), np.zeros(COUNT, TRAITS.dtype)
    for name, value in values.items():
        (comparisons if name in COMPARISON.names else traits)[name] = value
    return Worth(PAIRS, comparisons, traits, np.zeros(COUNT, int))


def lead(found, term, other=SWAPPED):
    terms = found.terms(TRUE)[term : term + 1]
    return worth_of(TRUE, terms) - worth_of(other, terms)


@pytest.mark.parametrize(
    "values",
    [
        {"edges": 0.9**LAG},
        {"layout": 0.9**LAG, "detail": 0.9},
        {"coarse": 0.9**LAG},
        {"length": 0.2 * TRUE, "detail": 1e-4 / LAG},
        {"grain": 0.2 * TRUE, "detail": 1e-4 / LAG},
    ],
    ids=lambda values: next(iter(values)),
)
def test_one_measure_decides_the_joins(values):
    assert lead(worth(**values), 0) > 1


def test_slight_detail_counts_by_its_lead():
    assert lead(worth(detail=0.12 / LAG), 0) > 3


def test_detail_counts_beside_a_far_better_partner():
    detail = np.where((PAIRS[:, 0] + COUNT // 2 == PAIRS[:, 1]), 1, 0.25 / LAG)
    assert lead(worth(detail=detail), 0) > 2


def test_lengths_also_count_between_second_neighbours():
    assert lead(worth(length=0.1 * TRUE, detail=1e-4 / LAG), 1, np.roll(TRUE, 6)) > 1


def test_layout_takes_over_in_a_series_with_no_shared_detail():
    without, beside = (worth(layout=0.9**LAG, detail=level) for level in (0, 0.5))
    assert lead(without, 0) > 2 * lead(beside, 0) > 0


def test_the_smallest_sections_are_the_ends():
    found = worth(size=np.sin(np.linspace(0.2, 2.9, COUNT)), detail=1e-4 / LAG)
    assert lead(found, 0, np.roll(TRUE, 6)) > 1


def test_a_trait_in_which_neighbours_differ_like_any_two_counts_less():
    steady, noisy = (worth(length=v, detail=1 / LAG) for v in (TRUE, TRUE * 5 % COUNT))
    assert noisy.trait("length").std() < steady.trait("length").std() / 3
