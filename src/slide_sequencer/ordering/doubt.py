"""Say how far the images support each join of an order."""

from collections.abc import Sequence

import numpy as np

from slide_sequencer.evidence.likeness import Likeness
from slide_sequencer.measures.moves import margins
from slide_sequencer.model import JoinScore


def score_joins(likeness: Likeness, order: Sequence[int]) -> list[JoinScore]:
    m = margins(order, likeness.lags)
    return [
        JoinScore(float(1 / (1 + np.exp(-np.clip(x * 30, -30, 30)))), bool(x < 0.04)) for x in m
    ]
