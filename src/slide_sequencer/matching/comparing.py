"""Compare pairs of sections from every pose that is plausible, whole or piece by piece."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from slide_sequencer.matching.description import Description, loose_pieces
from slide_sequencer.matching.pose_search import AS_MOUNTED, FACE_DOWN, search_poses
from slide_sequencer.matching.similarity import MEASURES, measure
from slide_sequencer.model import Array

#: A second opinion is sought on a pose whose search correlates by less than this.
SURE_POSE = 0.6
#: A way of lying is tried if the search finds it at least this share as good as the best.
PLAUSIBLE = 0.85
#: Poses within this many degrees and canvas pixels are bent to the same result.
SAME_POSE = 7
#: About this many poses are bent together, so that they stay in the processor's cache.
BATCH = 16


def search(fixed: Sequence[Description], moving: Sequence[Description], opinion: int = 0) -> Array:
    """Return `search_poses` of each moving section on its fixed one, by one of the two images."""
    found = []
    for _, run in groupby(zip(fixed, moving, strict=True), lambda pair: id(pair[0])):
        same, others = zip(*run, strict=True)
        spectra = np.array([other.spectra[opinion] for other in others])
        found.append(search_poses(same[0].search[opinion], spectra))
    return np.concatenate(found)


def compare(fixed: Sequence[Description], moving: Sequence[Description], searched: Array) -> Array:
    """Return the `COMPARISON` of each pair, given the ``(K, 3, 4)`` poses from `search`."""
    starts = np.concatenate([searched, np.full_like(searched, np.nan)], axis=1)
    if unsure := np.flatnonzero(searched[..., 0].max(axis=1) < SURE_POSE).tolist():
        starts[unsure, 3:] = search([fixed[k] for k in unsure], [moving[k] for k in unsure], 1)
    scores, poses, faces = (
        starts[..., 0].reshape(-1, 2, 3),
        starts[..., 1:],
        np.arange(6) % 3 == FACE_DOWN,
    )
    best = scores.max(axis=2, keepdims=True)
    tried = (scores >= np.minimum(PLAUSIBLE * best, best)).reshape(-1, 6)
    same = np.abs(poses[:, :, None] - poses[:, None]).max(axis=3) < SAME_POSE
    tried &= ~np.tril(same & (faces[:, None] == faces) & tried[:, None], -1).any(axis=2)
    poses[~tried] = np.nan
    cuts = np.flatnonzero(np.diff(tried.sum(axis=1).cumsum() // BATCH, prepend=-1)).tolist()
    parts = (slice(*bounds) for bounds in pairwise([*cuts, None]))
    found = np.concatenate([measure(fixed[part], moving[part], poses[part]) for part in parts])
    untried = np.isnan(found["agreement"])
    found["pose"][untried] = np.dstack([searched[..., 1:], np.ones(untried.shape)])[untried]
    return found


def compare_as_mounted(fixed: Sequence[Description], moving: Sequence[Description]) -> Array:
    """Return the `COMPARISON` of each pair from its upright poses alone, plausible or not."""
    starts = np.concatenate([search(fixed, moving, opinion) for opinion in (0, 1)], axis=1)
    starts[:, np.arange(6) % 3 != AS_MOUNTED] = np.nan
    return measure(fixed, moving, starts[..., 1:])


def compare_pieces(
    fixed: Sequence[Description], moving: Sequence[Description], searched: Array
) -> Array:
    """Return `compare`, with the measures of the loose pieces where those share more detail."""
    found = compare(fixed, moving, searched)
    pieces = {id(section): loose_pieces(section) for section in (*fixed, *moving)}
    matched = [
        (k, *match)
        for k, pair in enumerate(zip(fixed, moving, strict=True))
        for match in _paired_off(*(pieces[id(section)] for section in pair))
    ]
    if matched:
        owner, own, other, poses = zip(*matched, strict=True)
        parts = compare(own, other, np.array(poses))
        area = np.min([[np.count_nonzero(p.pieces) for p in side] for side in (own, other)], axis=0)
        total = np.bincount(owner, area, len(found)) + 1e-9
        apart = {
            name: np.bincount(owner, area * parts[name], len(found)) / total for name in MEASURES
        }
        better = apart["detail"] > found["detail"]
        for name in MEASURES:
            found[name][better] = apart[name][better]
    return found


def _paired_off(
    fixed: list[Description], moving: list[Description]
) -> list[tuple[Description, Description, Array]]:
    """Return the pieces that the search finds most alike, each once, with their poses."""
    if not (fixed and moving):
        return []
    searched = np.array([search([piece] * len(moving), moving) for piece in fixed])
    searched[..., 2:] /= 2
    scores, found = searched[..., 0].max(axis=2), []
    for _ in range(min(scores.shape)):
        i, j = divmod(int(scores.argmax()), len(moving))
        scores[i] = scores[:, j] = -np.inf
        found.append((fixed[i], moving[j], searched[i, j]))
    return found
