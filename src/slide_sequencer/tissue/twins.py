"""Find sections of many loose pieces, each of which has a twin in every other section."""

import cv2
import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.tissue.clusters import TURNS, Cluster, pieces_of
from slide_sequencer.tissue.morphology import depth, label

#: Only the largest pieces are compared: at most this many, of at least this many pixels.
MOST_PIECES, LEAST_AREA = 48, 30
#: Twins differ from each other by less than the first share of their difference from any other
#: piece, and half of them by less than the second. Whole sections of a series resemble more others.
CLEAR, DISTINCT = 0.8, 0.35
#: They also differ by less than this: one minus the correlation, plus the log ratio of the sizes.
UNLIKE = 0.45
#: Fewer kinds of twins may be whole sections that happen to be neighbours in pairs.
LEAST_KINDS = 3
#: Twins make up at least this share of the tissue.
EXPLAINED = 0.4


def find_twins(contrast: Array, tissue: Array) -> Array | None:
    """Group pieces that have drifted and turned, each on its own, into sections.

    Parameters
    ----------
    contrast : (M, N) float32 array
        As from `level_glass`.
    tissue : (M, N) bool array

    Returns
    -------
    (M, N) int array or None
        The tissue of each section, numbered from 1; None if the pieces are no such sections.
    """
    labels, areas = label(tissue)
    numbers = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas >= LEAST_AREA)]
    if not 2 * LEAST_KINDS <= len(numbers) <= MOST_PIECES:
        return None
    pieces = pieces_of(labels, numbers)
    difference = _differences(contrast, pieces)
    kinds = max(
        (_kinds(difference, count) for count in range(2, len(pieces) // LEAST_KINDS + 1)),
        key=lambda kinds: (len(kinds) >= LEAST_KINDS) * areas[numbers[kinds]].sum(),
    )
    if len(kinds) < LEAST_KINDS or areas[numbers[kinds]].sum() < EXPLAINED * areas.sum():
        return None
    if np.median([np.divide(*_within_and_beyond(difference, kind)) for kind in kinds]) > DISTINCT:
        return None
    centres = np.array([piece.centre for piece in pieces])
    sections = _deal(kinds, centres)
    # Sections lie side by side. Every other one of a row of whole sections does not.
    hulls = [cv2.convexHull(np.vstack([pieces[i].points for i in own])) for own in sections]
    for hull, own in zip(hulls, sections, strict=True):
        others = centres[np.setdiff1d(sections, own)]
        if any(cv2.pointPolygonTest(hull, tuple(centre), False) > 0 for centre in others):
            return None
    owner = np.zeros(len(areas), np.int32)
    owner[numbers[sections]] = np.arange(1, len(sections) + 1)[:, None]
    _adopt(owner, labels, centres[sections].mean(axis=1))
    return owner[labels]


def _differences(contrast: Array, pieces: list[Cluster]) -> Array:
    """Return how much each two pieces differ in detail, at their best angle, and in size."""
    views = np.array([p.views(contrast, p.size, TURNS).reshape(len(TURNS), -1) for p in pieces])
    likeness = (views @ views[:, 0].T).max(axis=1)
    sizes = np.log([piece.size for piece in pieces])
    return 1 - np.maximum(likeness, likeness.T) + np.abs(sizes[:, None] - sizes)


def _kinds(difference: Array, count: int) -> Array:
    """Return each set of `count` pieces that are clearly nearest to each other, as a row."""
    kinds = []
    for members in dict.fromkeys(map(tuple, np.sort(difference.argsort(axis=1)[:, :count]))):
        within, beyond = _within_and_beyond(difference, np.array(members))
        if within < min(UNLIKE, CLEAR * beyond):
            kinds.append(members)
    return np.array(kinds, int).reshape(-1, count)


def _within_and_beyond(difference: Array, members: Array) -> tuple[float, float]:
    """Return the greatest difference among some pieces, and their least from any other."""
    rows = difference[members]
    return rows[:, members].max(), np.delete(rows, members, axis=1).min()


def _deal(kinds: Array, centres: Array) -> Array:
    """Return the pieces of each section as a row, with one of each kind.

    The least sum of squared distances is the same wherever a kind lies within its sections.
    """
    from scipy.optimize import linear_sum_assignment

    costs = (np.square(centres[kinds[0], None] - centres[kind]).sum(axis=2) for kind in kinds)
    return np.transpose([k[linear_sum_assignment(c)[1]] for k, c in zip(kinds, costs, strict=True)])


def _adopt(owner: Array, labels: Array, middles: Array) -> None:
    """Give each other piece to a section nearby, best one whose copies have tissue there too."""
    left = np.flatnonzero(owner == 0)[1:]
    placed = owner[labels]
    to_section = np.array([depth(placed != number + 1) for number in range(len(middles))])
    to_tissue = depth(labels == 0)
    steps = np.linalg.norm(middles[:, None] - middles, axis=2)
    reach = steps[steps > 0].min()
    for number, piece in zip(left, pieces_of(labels, left), strict=True):
        gaps = to_section[:, *piece.points.T[::-1]].min(axis=1)
        places = piece.centre + middles - middles[:, None]
        inside = np.clip(places, 0, np.array(labels.shape[::-1]) - 1)
        misses = to_tissue[*inside.astype(int).T[::-1]].T + np.linalg.norm(places - inside, axis=2)
        best = (gaps + misses.mean(axis=1)).argmin()
        owner[number] = best + 1 if gaps[best] < reach else 0
