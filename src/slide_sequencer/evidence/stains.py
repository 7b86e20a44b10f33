"""Find the stains of a series, and whether they alternate along one specimen."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from slide_sequencer.evidence.pairs import Evidence
from slide_sequencer.model import Array

#: Sections are of one stain if steps of at most this in `Survey.tint` lead from one to the other.
TINT_STEP = 0.04
#: A stain has at least this many sections, and this share of the series.
FEWEST, LEAST_SHARE = 3, 0.1
#: Stains mix if the likest is of another stain at least this share as often as by chance.
MIXED = 0.6

# Two stains alternate if each section of the rarer, with its likest in the commoner, ...
#: differs in length by at most this many times what neighbours of one stain do, plus this;
SAME_LENGTH, LENGTH_NOISE = 1.5, 0.01
#: falls short of their layout by at most this;
SAME_LAYOUT = 0.15
#: and, at least this often, has a likest of its own, and one `NEAR` that of its neighbour.
IN_STEP, NEAR = 0.5, 5

Pairs = tuple[Array, Array]


def find_stains(evidence: Evidence) -> Array:
    """Return each section's stain, from 0 for the commonest, which takes in odd sections."""
    looks = np.array([(*frame.survey.tint, frame.dark) for frame in evidence.frames], "f4")
    looks, each = np.unique(looks.reshape(-1, 4).round(2), axis=0, return_inverse=True)
    near = np.linalg.norm(looks[:, None] - looks, axis=2) <= TINT_STEP
    labels = connected_components(near, directed=False)[1][each]
    counts = np.bincount(labels)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.where(counts >= max(FEWEST, LEAST_SHARE * len(labels)), ranks, 0)[labels]


def alternation(
    detail: Array, layout: Array, length: Array, common: Array, rare: Array
) -> tuple[Pairs, Pairs] | None:
    """Test whether two stains run through one specimen, not two, and not one after the other.

    Returns
    -------
    own, other
        Each section of `common`, and each of `rare`, with its likest in `common`; or None.
    """
    known = np.nan_to_num(detail + layout)
    own, other = ((rows, common[known[np.ix_(rows, common)].argmax(1)]) for rows in (common, rare))
    own_step, step = (np.median(np.abs(length[a] - length[b])) for a, b in (own, other))
    ranks = np.argsort(np.argsort(-known[np.ix_(other[1], common)], axis=1), axis=1)
    onward = np.searchsorted(common, other[1])[known[np.ix_(rare, rare)].argmax(axis=1)]
    alternate = (
        step <= SAME_LENGTH * own_step + LENGTH_NOISE
        and np.median(layout[other]) >= np.median(layout[own]) - SAME_LAYOUT
        and len(set(other[1])) >= IN_STEP * len(rare)
        and (ranks[np.arange(len(rare)), onward] < NEAR).mean() >= IN_STEP
    )
    return (own, other) if alternate else None


def stains_mix(stains: Array, detail: Array) -> bool:
    """Return whether sections find their likest regardless of stain, as if there were one."""
    crossing = (stains[np.nan_to_num(detail).argmax(axis=1)] != stains).mean()
    by_chance = 1 - np.square(np.bincount(stains) / len(stains)).sum()
    return bool(crossing >= MIXED * by_chance)
