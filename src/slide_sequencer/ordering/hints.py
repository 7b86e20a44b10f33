"""Point out where sections seem to be missing or scanned twice."""

from collections.abc import Sequence

import numpy as np

from slide_sequencer.evidence.likeness import IDENTICAL, Likeness
from slide_sequencer.model import Array
from slide_sequencer.ordering.doubt import around

#: A gap is likely where a join and the pairs across it lose, together, this many times the
#: detail that one more section between two usually costs.
GAP = 1.05
#: A section scanned twice shares at least this share of `IDENTICAL`,
DUPLICATE = 0.6
#: and makes up this share of what the joins around it lack of that, beyond this noise.
DUPLICATE_LEAD, NOISE = 0.3, 0.025
#: Fewer joins than this say nothing of what is usual.
FEWEST = 4


def likely_gaps(likeness: Likeness, order: Sequence[int]) -> Array:
    """Return, for each join, whether sections seem to be missing there."""
    if len(order) <= FEWEST:
        return np.zeros(len(order) - 1, bool)
    joins, across = (np.nan_to_num(likeness.detail[order[:-lag], order[lag:]]) for lag in (1, 2))
    beside, across = np.pad(joins, 1, "reflect"), np.pad(across, 1, "edge")
    usual, usual_across = around(joins, 4), around((across[:-1] + across[1:]) / 2)
    # A damaged section weakens both of its joins, and a gap only one, with both pairs across it.
    expected = (usual + np.minimum(beside[:-2], beside[2:])) / 2
    lost = expected - joins + usual_across - np.maximum(across[:-1], across[1:])
    return lost > GAP * np.maximum(around(joins) - usual_across, 1e-3)


def likely_duplicates(likeness: Likeness, order: Sequence[int]) -> Array:
    """Return, for each join, whether its two images seem to be of one section."""
    joins = np.nan_to_num(likeness.detail[order[:-1], order[1:]])
    usual = around(joins, 4)
    lead = joins - usual > DUPLICATE_LEAD * (IDENTICAL - usual) + NOISE
    return lead & (joins > DUPLICATE * IDENTICAL)
