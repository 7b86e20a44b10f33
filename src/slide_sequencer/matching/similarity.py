"""Lay one canvas on another, bend it, and measure what the two share."""

from collections.abc import Sequence

import numpy as np

from slide_sequencer.matching.description import STEP, Description, loose_pieces
from slide_sequencer.matching.flow import (
    GRID,
    lucas_kanade,
    nearest_poses,
    pool,
    posed_maps,
    sample,
    smooth,
)
from slide_sequencer.matching.pose_search import (
    FACE_DOWN,
    search_poses,
)
from slide_sequencer.model import Array, Pose

#: Detail is correlated in windows of this sigma, in nodes of the flow's grid.
WINDOW = 0.6
#: A second opinion is sought on a pose whose search correlates by less than this.
SURE_POSE = 0.6
#: A way of lying is tried if the search finds it at least this share as good as the best,
PLAUSIBLE = 0.85
#: and is followed into the finest band if it then agrees within this of the best.
RIVAL = 0.08
#: Poses within this many degrees and canvas pixels are bent to the same result.
SAME_POSE = 7
#: At most this many canvases are bent together, so that they stay in the processor's cache.
BATCH = 12
#: Pieces are compared one by one if the wholes correlate by less than this in the search.
IN_PLACE = 0.75

MEASURES = "detail", "edges", "layout"
#: What `compare` finds for a pair.
COMPARISON = np.dtype(
    [
        *((name, "f4") for name in MEASURES),
        ("agreement", "f4", 3),
        ("pose", "f4", (3, 4)),
    ]
)


def compare(fixed: Description, moving: Sequence[Description], searched: Array) -> Array:
    """Compare several canvases with one, starting from each plausible pose of the search.

    Parameters
    ----------
    searched : (K, 3, 4) array
        From `search_poses`.

    Returns
    -------
    (K,) array of `COMPARISON`
        ``agreement`` ranks the three ways of lying, and is NaN for those not tried. ``pose`` has
        the angle, the shifts and the scale of each. The measures, up to 1, are those of the best.

        ``detail`` is the squared local correlation of the finest band after a smooth bend. It is
        averaged only where both sections have detail, so that a lost piece costs little, and its
        sign is dropped, so that stains may differ. ``edges`` is the local correlation of edge
        orientations. ``layout`` is their correlation over the whole and before the bend, which
        still ranks sections that lie too far apart to share detail. Where loose pieces share more
        detail one by one, the measures are theirs.
    """
    found = _compare_whole(fixed, moving, searched)
    loose = [other.pieces.max() > 1 for other in moving] & (searched[..., 0].max(axis=1) < IN_PLACE)
    if fixed.pieces.max() > 1 and loose.any():
        own = loose_pieces(fixed)
        for k in np.flatnonzero(loose).tolist():
            apart = _compare_pieces(own, loose_pieces(moving[k]))
            if apart["detail"] > found["detail"][k]:
                for name in MEASURES:
                    found[name][k] = apart[name]
    return found


def _compare_pieces(
    fixed: list[tuple[Description, int]], moving: list[tuple[Description, int]]
) -> dict[str, float]:
    """Pair off the pieces that the search finds most alike, and average their measures by area."""
    spectra = np.array([piece.spectra[0] for piece, _ in moving])
    searched = np.array([search_poses(piece.search[0], spectra) for piece, _ in fixed])
    searched[..., 2:] /= 2
    scores, found, areas = searched[..., 0].max(axis=2), [], []
    for _ in range(min(scores.shape)):
        i, j = np.unravel_index(scores.argmax(), scores.shape)
        scores[i] = scores[:, j] = -np.inf
        found.append(_compare_whole(fixed[i][0], [moving[j][0]], searched[i, j, None])[0])
        areas.append(min(fixed[i][1], moving[j][1]))
    return {name: float(np.average(np.array(found)[name], weights=areas)) for name in MEASURES}


def _compare_whole(fixed: Description, moving: Sequence[Description], searched: Array) -> Array:
    starts = np.concatenate([searched, np.full_like(searched, np.nan)], axis=1)
    if len(unsure := np.flatnonzero(searched[..., 0].max(axis=1) < SURE_POSE)):
        spectra = np.array([moving[k].spectra[1] for k in unsure.tolist()])
        starts[unsure, 3:] = search_poses(fixed.search[1], spectra)
    scores, faces = starts[..., 0].reshape(-1, 2, 3), np.arange(6) % 3 == FACE_DOWN
    best = scores.max(axis=2, keepdims=True)
    tried = (scores >= np.minimum(PLAUSIBLE * best, best)).reshape(-1, 6)
    same = np.abs(starts[:, :, None, 1:] - starts[:, None, :, 1:]).max(axis=3) < SAME_POSE
    tried &= ~np.tril(same & (faces[:, None] == faces) & tried[:, None], -1).any(axis=2)
    found = np.zeros(len(moving), COMPARISON)
    found["agreement"] = np.nan
    found["pose"] = np.dstack([searched[..., 1:], np.ones(searched.shape[:2])])
    parts = np.flatnonzero(np.diff(tried.sum(axis=1).cumsum() // BATCH, prepend=-1)).tolist()
    for part in map(slice, parts, [*parts[1:], None]):
        each, start = np.nonzero(tried[part])
        _measure(fixed, moving[part], each, start % 3, starts[part][each, start, 1:], found[part])
    return found


def _measure(
    fixed: Description,
    moving: Sequence[Description],
    each: Array,
    way: Array,
    poses: Array,
    found: Array,
) -> None:
    """Fill in `found` from some starts: each has a moving section, a way of lying and a pose."""

    def images(name: str) -> tuple[Array, list[Array]]:
        unpacked = {k: getattr(moving[k], name) * STEP for k in set(each.tolist())}
        return getattr(fixed, name) * STEP, [unpacked[k] for k in each.tolist()]

    mirrored = way == FACE_DOWN
    inverses = _inverses(poses, mirrored)
    bends = np.zeros((len(each), 2, 2, GRID, GRID), "f4")
    bends = lucas_kanade(*images("coarse"), inverses, bends, (0, 0, 0, 2, 2, 2))
    own, others = images("medium")
    bends = lucas_kanade(own, others, inverses, bends, (1.5, 1.5, 1))
    maps = posed_maps(inverses, bends.sum(axis=1))
    correlation, weight = _correlate(own, sample(others, maps), 1)
    medium = _mean(correlation**2, weight)
    poses = nearest_poses(maps, correlation**2 * weight, mirrored)

    own, others = images("layout")
    laid = _turned(sample(others, posed_maps(_inverses(poses, mirrored))), poses[:, 0], mirrored)
    fields = np.concatenate([own[None], laid])[..., :3]
    fields[..., 2] -= fields[..., 2].mean(axis=(1, 2), keepdims=True)
    fields = fields.reshape(len(fields), -1)
    norms = np.sqrt(np.einsum("ij,ij->i", fields, fields) + 0.01)  # a blank has no layout
    layout = fields[1:] @ fields[0] / (norms[1:] * norms[0])
    agreement = (2 * medium + layout).astype("f4")
    at = np.argsort(agreement, kind="stable")  # the last assignment holds
    found["pose"][each[at], way[at]], found["agreement"][each[at], way[at]] = (
        poses[at],
        agreement[at],
    )

    best = np.nanmax(found["agreement"], axis=1)[each]
    rival = (agreement == found["agreement"][each, way]) & (agreement >= best - RIVAL)
    each, way, mirrored, inverses, bends, poses, medium, layout = (
        values[rival] for values in (each, way, mirrored, inverses, bends, poses, medium, layout)
    )
    own, others = images("fine")
    maps = posed_maps(inverses, lucas_kanade(own, others, inverses, bends, (1,)).sum(axis=1))
    correlation, weight = _correlate(own, sample(others, maps), WINDOW)
    shared, weight = correlation**2, np.sqrt(weight) * (weight > 0.01)
    found["pose"][each, way] = poses = nearest_poses(maps, shared * weight, mirrored)
    own, others = images("layout")
    laid = _turned(sample(others, maps), poses[:, 0], mirrored)
    edges, their_edges = (field[..., :2].view("c8")[..., 0] for field in (own, laid))
    stain = pool(np.minimum(own[..., 3], laid[..., 3]))
    measures = {
        "detail": (_mean(shared, weight) + _mean(shared, weight * stain)) / 2,
        "edges": _mean(*_correlate(edges, their_edges, 1)),
        "layout": layout,
    }
    # Among rivals, the finest band takes the place of half the medium one.
    lead = measures["detail"] - medium
    most = np.full(len(found), -np.inf)
    np.maximum.at(most, each, lead)
    found["agreement"][each, way] += lead - most[each]
    worst_first = np.argsort(found["agreement"][each, way], kind="stable")
    for name, values in measures.items():
        found[name][each[worst_first]] = values[worst_first]


def _inverses(poses: Array, mirrored: Array) -> Array:
    rigid = zip(poses.tolist(), mirrored.tolist(), strict=True)
    return np.linalg.inv([Pose(p[0], face, p[1], p[2]).matrix for p, face in rigid]).astype("f4")


def _turned(laid: Array, degrees: Array, mirrored: Array) -> Array:
    """Turn the orientations in the first two channels as their images were turned."""
    laid[mirrored, ..., 1] *= -1
    laid[..., :2].view("c8")[...] *= np.exp(-2j * np.radians(degrees))[:, None, None, None]
    return laid


def _correlate(image: Array, others: Array, window: float) -> tuple[Array, Array]:
    """Return the correlation around each node, and how much detail both have there."""
    own, theirs, both = (
        pool((a * b.conj()).real) for a, b in ((image, image), (others, others), (image, others))
    )
    spread = np.sqrt(smooth(own, window) * smooth(theirs, window) + 1e-6)
    return smooth(both, window) / spread, np.sqrt(own * theirs)


def _mean(values: Array, weights: Array) -> Array:
    """Return a weighted mean over the nodes, drawn towards 0 where there is little to weigh."""
    return (values * weights).sum(axis=(1, 2)) / (weights.sum(axis=(1, 2)) + 0.1)
