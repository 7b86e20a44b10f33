"""Carry lines through a map that may bend them."""

from collections.abc import Callable, Sequence

import numpy as np

from slide_sequencer.model import Array

#: A mapped line strays no more than about this many pixels from the true one.
TOLERANCE = 0.1
#: An edge is probed at no more places than this in one round.
MOST_PROBES = 256
#: Nor is it halved more often than this.
MOST_ROUNDS = 16


def carried_lines(
    lines: Sequence[Array], carry: Callable[[Array], Array], step: float
) -> list[Array]:
    """Map lines, with more vertices wherever an edge would otherwise miss its true course.

    Parameters
    ----------
    lines
        ``(N, 2)`` vertices each, all of which are kept.
    carry
        Maps ``(N, 2)`` points.
    step
        The distance at which edges are probed, which must be finer than the map's bends.
    """
    if not lines:
        return []
    points = np.concatenate(lines)
    owner = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    mapped = carry(points)
    edges = np.flatnonzero(owner[:-1] == owner[1:])
    for _ in range(MOST_ROUNDS):
        edges = edges[_strays(points, mapped, edges, carry, step) > TOLERANCE]
        if not len(edges):
            break
        middles = (points[edges] + points[edges + 1]) / 2
        points = np.insert(points, edges + 1, middles, axis=0)
        mapped = np.insert(mapped, edges + 1, carry(middles), axis=0)
        owner = np.insert(owner, edges + 1, owner[edges])
        edges = ((edges + np.arange(len(edges)))[:, None] + (0, 1)).ravel()
    return np.split(mapped, np.cumsum(np.bincount(owner, minlength=len(lines)))[:-1])


def _strays(
    points: Array, mapped: Array, edges: Array, carry: Callable[[Array], Array], step: float
) -> Array:
    """Return how far the course of each edge lies from the straight line between its ends."""
    if not len(edges):
        return np.zeros(0)
    lengths = np.linalg.norm(points[edges + 1] - points[edges], axis=1)
    counts = np.ceil(lengths / step).clip(1, MOST_PROBES).astype(int)
    firsts, edge = np.cumsum(counts) - counts, np.repeat(edges, counts)
    number = np.arange(len(edge)) - np.repeat(firsts, counts)
    share = ((number + 1) / np.repeat(counts + 1, counts))[:, None]
    true = carry(points[edge] * (1 - share) + points[edge + 1] * share)
    straight = mapped[edge] * (1 - share) + mapped[edge + 1] * share
    return np.maximum.reduceat(np.linalg.norm(true - straight, axis=1), firsts)
