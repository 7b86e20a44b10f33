"""Bend canvases onto each other from rough poses, and measure what they share."""

from collections.abc import Sequence

import numpy as np

from slide_sequencer.matching.description import STEP, Description
from slide_sequencer.matching.flow import (
    GRID,
    lucas_kanade,
    nearest_poses,
    pool,
    pool_products,
    posed_maps,
    sample,
    smooth,
)
from slide_sequencer.matching.pose_search import FACE_DOWN
from slide_sequencer.model import Array

#: Detail is correlated in windows of this sigma, in nodes of the flow's grid.
WINDOW = 0.6
#: A pose is followed into the medium and the finest band if it does within this of the best.
COARSE_RIVAL, RIVAL = 0.08, 0.06

MEASURES = "detail", "edges", "layout", "coarse"
#: What `measure` finds for a pair.
COMPARISON = np.dtype(
    [*((name, "f4") for name in MEASURES), ("agreement", "f4", 3), ("pose", "f4", (3, 4))]
)


def measure(fixed: Sequence[Description], moving: Sequence[Description], starts: Array) -> Array:
    """Lay each moving canvas on its fixed one, from some rough poses.

    Parameters
    ----------
    starts : (K, 3 * J, 3) array
        Angles and shifts for the three ways of lying, as in `search_poses`, one or more times over.
        NaN is not tried.

    Returns
    -------
    (K,) array of `COMPARISON`
        ``agreement`` ranks the three ways of lying, and is NaN for those not tried. ``pose`` has
        the angle, the shifts and the scale of each. The measures, up to 1, are those of the best.

        ``detail`` is the squared local correlation of the finest band after a smooth bend. It is
        averaged only where both sections have detail, so that a lost piece costs little, and its
        sign is dropped, so that stains may differ. ``edges`` is the local correlation of edge
        orientations. ``layout`` is their correlation over the whole, and ``coarse`` the local
        correlation of the coarsest band. Both are taken before the bend, and still rank sections
        that lie too far apart to share detail.
    """
    found = np.zeros(len(moving), COMPARISON)
    found["agreement"] = np.nan
    each, start = np.nonzero(~np.isnan(starts[..., 0]))
    way = start % 3

    def images(name: str) -> list[Array]:
        return [
            np.array([getattr(side[k], name) for k in each.tolist()]) * STEP
            for side in (fixed, moving)
        ]

    inverses = _inverses(starts[each, start], way)
    bends = np.zeros((len(each), 2, 2, GRID, GRID), "f4")
    own, other = images("coarse")
    bends = lucas_kanade(own, other, inverses, bends, (0, 0, 0, 2, 2, 2))
    coarse = _mean(*_correlate(_moments(own, sample(other, posed_maps(inverses, bends.sum(1)))), 1))
    rival = coarse >= _best(coarse, each) - COARSE_RIVAL
    each, way, inverses = each[rival], way[rival], inverses[rival]
    own, other = images("medium")
    bends = lucas_kanade(own, other, inverses, bends[rival], (0, 1.5, 1, 1))
    maps = posed_maps(inverses, bends.sum(axis=1))
    correlation, weight = _correlate(_moments(own, sample(other, maps)), 1)
    medium = _mean(correlation**2, weight)
    poses = nearest_poses(maps, correlation**2 * weight, way == FACE_DOWN)
    rigid = posed_maps(_inverses(poses, way))
    own, other = images("layout")
    layout = _layout(own, _turned(sample(other, rigid), poses, way))
    agreement = (2 * medium + layout).astype("f4")
    at = np.argsort(agreement, kind="stable")  # the last assignment holds
    found["pose"][each[at], way[at]] = poses[at]
    found["agreement"][each[at], way[at]] = agreement[at]

    rival = (agreement == found["agreement"][each, way]) & (
        agreement >= _best(agreement, each) - RIVAL
    )
    each, way, maps = each[rival], way[rival], maps[rival]
    edges, their_edges = own[rival], other[rival]
    own, other = images("coarse")
    coarse = _mean(*_correlate(_moments(own, sample(other, rigid[rival])), 1))
    own, other = images("fine")
    correlation, weight = _correlate(_moments(own, sample(other, maps)), WINDOW)
    shared, weight = correlation**2, np.sqrt(weight) * (weight > 0.01)
    found["pose"][each, way] = poses = nearest_poses(maps, shared * weight, way == FACE_DOWN)
    laid = _turned(sample(their_edges, maps), poses, way)
    stain = pool(np.minimum(edges[..., 3], laid[..., 3]))
    detail = (_mean(shared, weight) + _mean(shared, weight * stain)) / 2
    moments = np.add(*(_moments(edges[..., k].copy(), laid[..., k].copy()) for k in (0, 1)))

    # Among rivals, the finest band takes the place of half the medium one.
    lead = detail - medium[rival]
    found["agreement"][each, way] += lead - _best(lead, each)
    at = np.argsort(found["agreement"][each, way], kind="stable")
    values = detail, _mean(*_correlate(moments, 1)), layout[rival], coarse
    for name, value in zip(MEASURES, values, strict=True):
        found[name][each[at]] = value[at]
    return found


def _best(values: Array, each: Array) -> Array:
    """Return, for each start, the highest value among the starts of its pair."""
    best = np.full(each.max() + 1, -np.inf)
    np.maximum.at(best, each, values)
    return best[each]


def _inverses(poses: Array, way: Array) -> Array:
    """Return the inverses of `Pose.matrix` for rows of angle and shifts, as ``(K, 2, 3)``."""
    cos, sin = np.cos(np.radians(poses[:, 0])), np.sin(np.radians(poses[:, 0]))
    face = np.where(way == FACE_DOWN, -1, 1)
    turn = np.array([[cos, sin], [-sin * face, cos * face]]).transpose(2, 0, 1)
    return np.concatenate([turn, -turn @ poses[:, 1:3, None]], axis=2).astype("f4")


def _turned(laid: Array, poses: Array, way: Array) -> Array:
    """Turn the orientations in the first two channels as their images were turned."""
    laid[way == FACE_DOWN, ..., 1] *= -1
    turns = np.exp(-2j * np.radians(poses[:, 0])).astype("c8")
    laid.view("c8")[..., 0] *= turns[:, None, None]
    return laid


def _layout(own: Array, laid: Array) -> Array:
    """Correlate orientations and their strength over the whole canvas."""
    a, b = (field.reshape(len(field), -1, 4) for field in (own, laid))
    means = [field[..., 2].mean(axis=1) for field in (a, b)]
    sums = [
        np.einsum("kcc->kc", x.transpose(0, 2, 1) @ y)[:, :3].sum(axis=1) - a.shape[1] * m * n
        for x, y, m, n in ((a, b, *means), (a, a, means[0], means[0]), (b, b, means[1], means[1]))
    ]
    return sums[0] / np.sqrt((sums[1] + 0.01) * (sums[2] + 0.01))  # a blank has no layout


def _moments(own: Array, other: Array) -> Array:
    return pool_products((own, own), (other, other), (own, other))


def _correlate(moments: Array, window: float) -> tuple[Array, Array]:
    """Return the correlation around each node, and how much detail both have there."""
    own, theirs, both = np.moveaxis(smooth(moments, window), 1, 0)
    return both / np.sqrt(own * theirs + 1e-6), np.sqrt(moments[:, 0] * moments[:, 1])


def _mean(values: Array, weights: Array) -> Array:
    """Return a weighted mean over the nodes, drawn towards 0 where there is little to weigh."""
    return (values * weights).sum(axis=(1, 2)) / (weights.sum(axis=(1, 2)) + 0.1)
