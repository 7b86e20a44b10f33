"""Decide which sections lie face down."""

from itertools import product

import numpy as np

from slide_sequencer.model import Array

#: A section's face is weighed against those of this many sections before it.
REACH = 3
#: The log odds against a section lying face down.
FACE_UP = 1.0
#: A face is told only at these log odds. A wrong flip swaps the hemispheres, so they are high.
SURE = 3.0
#: Log odds that no evidence outweighs.
HELD = 1e3
#: A specimen is nearly symmetric if even the worse face usually fits this well.
SYMMETRIC = 2.0

_STATES = np.array(list(product((1, -1), repeat=REACH)))  # the latest section last


def face_leads(fits: Array) -> Array:
    """Return by how much each pair fits better as it lies than with one section mirrored.

    A face that was not tried, as it seemed implausible, loses outright. But in a nearly symmetric
    specimen a squeeze can hide the right face, so there it fits as the worse one usually does.

    Parameters
    ----------
    fits : (N, REACH, 2) array
        As it lies and mirrored; NaN if that was not tried.
    """
    worse, better = fits.min(axis=2), np.fmax.reduce(fits, axis=2)
    untried = np.full(worse.shape, -9.0)
    for lag in range(REACH):
        both = worse[np.isfinite(worse[:, lag]), lag]
        if 2 * len(both) > np.isfinite(better[:, lag]).sum() and np.median(both) > SYMMETRIC:
            untried[:, lag] = np.fmin(np.median(both), better[:, lag])
    return -np.diff(np.where(np.isnan(fits), untried[..., None], fits), axis=2)[..., 0]


def find_faces(odds: Array) -> tuple[Array, Array]:
    """Choose the faces that agree best with the evidence on pairs.

    Parameters
    ----------
    odds : (N, REACH) array
        The log odds that a section lies as the first, second... section before it does.

    Returns
    -------
    mirrored : (N,) bool array
        The sections that surely lie the other way from most.
    unsure : (N,) bool array
        The sections whose face cannot be told.
    """
    n = len(odds)
    # Flipping all changes no pair, so one section is held: the one most firmly tied to others.
    ties = np.minimum(np.abs(odds[:, 0]), 2 * SURE)
    anchor = int(np.convolve(ties, np.bartlett(11))[5 : n + 5].argmax())
    prior = np.full(n, FACE_UP)
    prior[anchor] = np.copysign(HELD, _leads(odds, prior)[anchor])
    lead = _leads(odds, prior)
    # Where few sections lie face down, it takes more to believe it of one.
    prior[np.arange(n) != anchor] = max(FACE_UP, np.log((n + 1) / ((lead < -SURE).sum() + 1)))
    wary = _leads(odds, prior)
    if (wary < -SURE).sum() > n / 2:
        lead, wary = -lead, -wary
    mirrored = np.maximum(lead, wary) < -SURE
    unsure = ~mirrored & (lead < SURE)
    unsure[anchor] = unsure.sum() == n - 1 > 0
    return mirrored, unsure


def _leads(odds: Array, prior: Array) -> Array:
    """Return by how much the best labelling with a section face up beats the best with it down."""
    n, states = len(odds), len(_STATES)
    # gains[k, state, face]: of giving section k that face, after the sections in that state.
    gains = ((odds @ _STATES[:, ::-1].T + prior[:, None]) / 2)[:, :, None] * [1, -1]
    onward = np.arange(2 * states).reshape(states, 2) % states
    before, after = np.zeros((2, n + 1, states))
    for k in range(n):
        before[k + 1] = (before[k, :, None] + gains[k]).reshape(2, states).max(axis=0)
        after[n - k - 1] = (gains[n - k - 1] + after[n - k, onward]).max(axis=1)
    best = (before + after)[1:]
    return best[:, ::2].max(axis=1) - best[:, 1::2].max(axis=1)
