"""Lay all sections in one pose before their order is known (HOG-OLP, section 3.1)."""

import cv2
import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.measures.canvas import SIDE, band, resize
from slide_sequencer.measures.pose import warp
from slide_sequencer.model import Array, Pose
from slide_sequencer.solvers.published.hog import central_region, correlation_distance, hog

#: The pose search proposes this many neighbours for each section, which HOG then ranks: the
#: search alone takes any two small sections for neighbours.
SHORTLIST = 6
#: For that ranking: a region that holds the outline of most sections, and cells in pixels.
RANKING_REGION, RANKING_CELL = 0.7, 6
#: A template is the mean of this many sections.
NEIGHBOURS = 3
#: Sections are fitted to templates at this side, after a band-pass between these sigmas.
FIT_SIDE, FIT_BAND = 64, (0.8, 3)
#: A section stays as it was mounted, relative to its neighbour, if it then fits at least this
#: share as well as in the searched pose. Oval and symmetric sections fit in several poses.
AS_MOUNTED = 0.85


def prealign(evidence: Evidence) -> list[Pose]:
    """Return a rigid pose for each canvas, with shifts in canvas pixels.

    The aligned set grows from one section. The section most like any in the set is fitted to a
    template of its `NEIGHBOURS` most similar sections there, and joins it.
    """
    count = len(evidence.sections)
    likeness, searched = _likeness(evidence)
    details = [
        band(resize(canvas, FIT_SIDE), resize(valid, FIT_SIDE), *FIT_BAND)
        for canvas, valid in zip(evidence.canvases, evidence.valid, strict=True)
    ]
    start = int(likeness.sum(axis=1).argmax())
    poses, laid = {start: Pose()}, {start: details[start]}
    closest = likeness[start].copy()
    while len(poses) < count:
        evidence.work.report("Aligning to neighbours", len(poses), count)
        aligned = np.array(list(poses))
        closest[aligned] = -1
        new = int(closest.argmax())
        neighbours = aligned[np.argsort(-likeness[new, aligned], kind="stable")[:NEIGHBOURS]]
        # The square lets a far section add little to the template of one with a true neighbour.
        weights = likeness[new, neighbours] ** 2
        template = np.average([laid[i] for i in neighbours], 0, weights).astype(np.float32)
        nearest = int(neighbours[0])
        relative = searched.get((nearest, new)) or evidence.poses([(nearest, new)])[0]
        fit, pose = _fit(template, details[new], poses[nearest] @ relative)
        mounted_fit, mounted_pose = _fit(template, details[new], poses[nearest])
        poses[new] = mounted_pose if mounted_fit > AS_MOUNTED * fit else pose
        laid[new] = warp(details[new], poses[new])
        closest = np.maximum(closest, likeness[new])
    down, across = np.median([(pose.shift_y, pose.shift_x) for pose in poses.values()], axis=0)
    return [Pose(shift_y=-down, shift_x=-across) @ poses[i] for i in range(count)]


def _likeness(evidence: Evidence) -> tuple[Array, dict[tuple[int, int], Pose]]:
    """Return ρ² of HOG for each shortlisted pair in its searched pose, and those poses.

    Other pairs get a token value that keeps the ranking of the pose search.
    """
    likeness = 1e-6 * np.clip(evidence.coarse, 1e-3, 1).astype(float)
    np.fill_diagonal(likeness, 0)
    nearest = np.argsort(-likeness, kind="stable")[:, : min(SHORTLIST, len(likeness) - 1)]
    pairs = sorted({(min(i, j), max(i, j)) for i, row in enumerate(nearest.tolist()) for j in row})
    searched = dict(zip(pairs, evidence.poses(pairs), strict=True))
    partners: dict[int, list[int]] = {}
    for i, j in pairs:
        partners.setdefault(i, []).append(j)
    images = evidence.canvases * evidence.valid
    rows = evidence.work.map(
        "Finding neighbours",
        _compare,
        [images[i] for i in partners],
        [[(images[j], searched[i, j]) for j in others] for i, others in partners.items()],
    )
    for (i, others), row in zip(partners.items(), rows, strict=True):
        likeness[i, others] = likeness[others, i] = np.maximum(row, 1e-6)
    return likeness, searched | {(j, i): pose.inverse() for (i, j), pose in searched.items()}


def _compare(fixed: Array, moving: list[tuple[Array, Pose]]) -> Array:
    images = [fixed, *(warp(image, pose) for image, pose in moving)]
    features = [hog(central_region(image, RANKING_REGION), [RANKING_CELL])[0] for image in images]
    return 1 - correlation_distance(np.array(features))[0, 1:]


def _fit(template: Array, image: Array, pose: Pose) -> tuple[float, Pose]:
    """Refine a pose rigidly; return the correlation with the template, and the pose."""
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 1e-3)
    identity = np.eye(2, 3, dtype=np.float32)
    try:
        fit, matrix = cv2.findTransformECC(
            warp(image, pose), template, identity, cv2.MOTION_EUCLIDEAN, stop, None, 1
        )
    except cv2.error:  # the two have nothing in common
        return 0, pose
    middle = (FIT_SIDE - 1) / 2
    across, down = ((matrix @ [middle, middle, 1] - middle) * SIDE / FIT_SIDE).tolist()
    angle = float(np.degrees(np.arctan2(matrix[0, 1], matrix[0, 0])))
    return fit, Pose(angle, False, down, across) @ pose
