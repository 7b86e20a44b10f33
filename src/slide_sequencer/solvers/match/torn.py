"""Keep a torn section in its place.

Its true neighbours are more like each other than like it, so the best path would rather put it
wherever the series is weakest, where it may then tie the wrong pieces together.
"""

from collections.abc import Sequence

import numpy as np

from slide_sequencer.evidence.likeness import Likeness
from slide_sequencer.evidence.pairs import Pair

#: A section belongs between two others if it shares this many times more detail with both of
#: them than with its neighbours in the order.
CLEARLY_LIKER = 2


def find_homes(likeness: Likeness, order: Sequence[int]) -> set[Pair]:
    """Return the joins that would put stray sections where they clearly belong."""
    detail = np.nan_to_num(likeness.detail[np.ix_(order, order)])
    along = np.diag(detail, 1)
    beside = np.maximum(np.r_[along, 0], np.r_[0, along])
    between = np.minimum(detail[:, :-1], detail[:, 1:])
    homes = between.argmax(axis=1)
    best = between.max(axis=1)
    strays = np.flatnonzero((best > CLEARLY_LIKER * beside) & (best < along[homes])).tolist()
    return {(order[at], order[homes[at] + side]) for at in strays for side in (0, 1)}
