from dataclasses import replace

import numpy as np
import pytest

import slide_sequencer
from slide_sequencer.model import Pose
from slide_sequencer.sample import remount, sample_sections


class Case:
    """Images given in true order, opened in another."""

    def __init__(self, images, start=None):
        start = np.random.default_rng(0).permutation(len(images)) if start is None else start
        self.result = slide_sequencer.open([images[i] for i in start])
        self.rank = dict(zip(self.result.arrangement.placed, map(int, start), strict=True))
        self.id = {rank: section for section, rank in self.rank.items()}

    def ranks(self, result):
        return [self.rank.get(slot) for slot in result.arrangement.order]

    def either_way(self, result):
        ranks = [self.rank[section] for section in result.arrangement.placed]
        return min(ranks, ranks[::-1])

    def arranged(self, ranks, **changes):
        order = tuple(None if rank is None else self.id[rank] for rank in ranks)
        arrangement = replace(self.result.arrangement, order=order, **changes)
        return replace(self.result, arrangement=arrangement)

    def joins(self, result, test):
        found = [join for join, score in result.scores.items() if test(score)]
        return sorted(tuple(sorted(map(self.rank.get, join))) for join in found)


@pytest.fixture(scope="session")
def case_of():
    return Case


@pytest.fixture(scope="session")
def sections():
    return sample_sections(30, size=160)


@pytest.fixture(scope="session")
def case(sections):
    return Case(sections)


@pytest.fixture(scope="session")
def remounted(sections):
    """A case mounted at any angle, one section in three face down; and the poses."""
    rng = np.random.default_rng(1)
    poses = [
        Pose(rng.uniform(-180, 180), at % 3 == 1, *rng.uniform(-8, 8, 2))
        for at in range(len(sections))
    ]
    padded = [np.pad(image, [(20, 20), (20, 20), (0, 0)], "edge") for image in sections]
    return Case(list(map(remount, padded, poses))), poses
