"""Find the stains of a series, and whether they alternate along one specimen."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from slide_sequencer.evidence.pairs import Evidence
from slide_sequencer.model import Array

#: Sections are of one stain if steps of at most this in `Survey.tint` lead from one to the other.
TINT_STEP = 0.04
#: A stain has at least this many sections, and this share of the series.
FEWEST, LEAST_SHARE = 3, 0.1


def find_stains(evidence: Evidence) -> Array:
    """Return each section's stain, from 0 for the commonest, which takes in odd sections."""
    looks = np.array([(*frame.survey.tint, frame.dark) for frame in evidence.frames], "f4")
    looks, each = np.unique(looks.reshape(-1, 4).round(2), axis=0, return_inverse=True)
    near = np.linalg.norm(looks[:, None] - looks, axis=2) <= TINT_STEP
    labels = connected_components(near, directed=False)[1][each]
    counts = np.bincount(labels)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.where(counts >= max(FEWEST, LEAST_SHARE * len(labels)), ranks, 0)[labels]
