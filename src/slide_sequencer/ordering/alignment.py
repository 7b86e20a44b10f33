"""Give the sections of an order rigid poses that agree along the series."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np
from scipy.linalg import solveh_banded

from slide_sequencer.evidence import Evidence
from slide_sequencer.measures.canvas import SIDE
from slide_sequencer.measures.pose import UPRIGHT
from slide_sequencer.measures.similarity import fit
from slide_sequencer.model import Array, Pose, SectionId
from slide_sequencer.ordering.faces import REACH, find_faces

#: A series was mounted upright if this share of its joins needs no more than `UPRIGHT.turn`.
MOSTLY_UPRIGHT = 0.7
#: An upright pose is then preferred unless another fits this much better.
UPRIGHT_FAVOUR = 0.15
#: The log odds for one face over the other, for each unit by which it fits better. Differences
#: up to `FACE_NOISE` come from damage and mounting as often as from anatomy.
FACE_ODDS, FACE_NOISE = 30.0, 0.04
#: No single pair gives higher log odds than this.
MOST_ODDS = 12.0
#: A pair that disagrees with the rest by this many degrees or canvas pixels has half its weight.
TOLERANCE = 1.5


def align(evidence: Evidence, order: Sequence[int]) -> tuple[dict[SectionId, Pose], list[int]]:
    """Return each section's pose in the stack, and the sections whose face cannot be told.

    Sections up to `REACH` apart must have been compared. All of their pairs are fitted at once,
    so that errors do not add up from join to join and one damaged section bends nothing.
    """
    arrangement = evidence.result.arrangement
    ids = [evidence.sections[i].id for i in order]
    fits, steps = _steps(evidence, order)
    lead = np.nan_to_num(fits[..., 0], nan=-9) - np.nan_to_num(fits[..., 1], nan=-9)
    odds = np.sign(lead) * np.clip(FACE_ODDS * (np.abs(lead) - FACE_NOISE), 0, MOST_ODDS)
    mirrored, unsure = find_faces(odds / np.arange(1, REACH + 1))
    for at, section in enumerate(ids):
        if hand := arrangement.hand_poses.get(section):
            mirrored[at], unsure[at] = hand.mirrored, False

    turned = mirrored[:, None] != mirrored[_earlier(len(order))]
    lacking = np.flatnonzero(np.isnan(_pick(fits, turned)[1:, 0])).tolist()
    if evidence.compare([(order[at], order[at + 1]) for at in lacking], both=True):
        fits, steps = _steps(evidence, order)
    angles, shifts = _fit_poses(_pick(fits, turned), _pick(steps, turned), mirrored)

    poses = {}
    for at, section in enumerate(ids):
        frame, hand = evidence.frames[order[at]], arrangement.hand_poses.get(section)
        scale = evidence.result.series.scale(frame.view.section)
        down, across = ((np.divide(frame.view.section.shape, 2) - frame.centre) * scale).tolist()
        shift = complex(shifts[at]) * frame.span * scale / SIDE
        pose = Pose(float(angles[at]), bool(mirrored[at]), shift.real, shift.imag)
        if hand and hand.angle is not None:
            pose = replace(pose, angle=hand.angle)
        poses[section] = arrangement.orientation @ pose @ Pose(shift_y=down, shift_x=across)
    return poses, [order[at] for at in np.flatnonzero(unsure).tolist()]


def _earlier(n: int) -> Array:
    """Return the position of the first, second... section before each, or 0 if there is none."""
    return np.maximum(np.arange(n)[:, None] - np.arange(1, REACH + 1), 0)


def _pick(by_face: Array, turned: Array) -> Array:
    return by_face[(*np.indices(turned.shape), turned.astype(int))]


def _steps(evidence: Evidence, order: Sequence[int]) -> tuple[Array, Array]:
    """Return how each section lies on those before it, as it is and mirrored.

    Returns
    -------
    fits : (N, REACH, 2) array
        NaN where that face was not compared.
    steps : (N, REACH, 2, 3) array
        Angle, row shift and column shift.
    """
    fits, steps = _best_steps(evidence, order, 0)
    faces = np.nan_to_num(fits[1:, 0], nan=-9).argmax(axis=1)
    upright = _upright(steps[np.arange(1, len(order)), 0, faces, 0])
    if upright.all() or upright.mean() < MOSTLY_UPRIGHT:
        return fits, steps
    evidence.compare(compress(pairwise(order), ~upright), searches=(UPRIGHT,))
    return _best_steps(evidence, order, UPRIGHT_FAVOUR)


def _upright(angles: Array) -> Array:
    return np.cos(np.radians(angles)) > np.cos(np.radians(UPRIGHT.turn))


def _best_steps(evidence: Evidence, order: Sequence[int], favour: float) -> tuple[Array, Array]:
    pairs, matches = evidence.matches()
    worth = fit(matches) - favour * ~_upright(matches["pose"][:, 0])
    fixed, moving = np.argsort(order)[pairs[:, :2].T]
    near = np.flatnonzero(np.abs(fixed - moving) <= REACH)
    near = near[np.argsort(worth[near], kind="stable")]  # the last assignment holds
    fixed, moving, face = fixed[near], moving[near], pairs[near, 2]
    angle, down, across = matches["pose"][near].astype(float).T
    # Where the earlier section is the one that was moved, the inverse pose is wanted.
    back = -np.exp(-1j * np.radians(angle)) * (down + 1j * across)
    inverse = [np.where(face, angle, -angle), back.real, np.where(face, -back.imag, back.imag)]
    slot = np.maximum(fixed, moving), np.abs(fixed - moving) - 1, face
    fits, steps = np.full((len(order), REACH, 2), np.nan), np.zeros((len(order), REACH, 2, 3))
    fits[slot] = worth[near]
    steps[slot] = np.where(moving > fixed, [angle, down, across], inverse).T
    return fits, steps


def _fit_poses(fits: Array, steps: Array, mirrored: Array) -> tuple[Array, Array]:
    """Return the angles, and the shifts as row + 1j * column, that agree best with the steps."""
    n = len(fits)
    earlier = _earlier(n)
    face = np.where(mirrored, -1, 1)[earlier]
    weights = np.nan_to_num(np.maximum(fits, 0.01)) ** 4
    turns = face * steps[..., 0]
    # The best-fitting step into each section settles whole turns; the fit does the rest.
    angles = np.zeros(n)
    for at, lag in enumerate(weights.argmax(axis=1)[1:], 1):
        angles[at] = angles[earlier[at, lag]] + turns[at, lag]
    apart = angles[:, None] - angles[earlier]
    turns = apart + (turns - apart + 180) % 360 - 180
    angles, weights = _fit_differences(angles, turns, weights)
    angles -= np.angle(np.exp(1j * np.radians(angles)).sum(), deg=True)

    moves = (steps[..., 1] + 1j * face * steps[..., 2]) * np.exp(1j * np.radians(angles))[earlier]
    shifts, _ = _fit_differences(_least_squares(moves, weights), moves, weights)
    return angles, shifts - np.median(shifts.real) - 1j * np.median(shifts.imag)


def _fit_differences(values: Array, wanted: Array, weights: Array) -> tuple[Array, Array]:
    """Improve `_least_squares` values by discounting outliers; also return the weights left."""
    for _ in range(4):
        misses = np.abs(values[:, None] - values[_earlier(len(values))] - wanted) / TOLERANCE
        trust = weights / (1 + misses**2)
        values = _least_squares(wanted, trust)
    return values, trust


def _least_squares(wanted: Array, weights: Array) -> Array:
    """Return the values whose differences from the earlier ones are nearest to those wanted."""
    n, earlier = len(wanted), _earlier(len(wanted))
    bands = np.zeros((REACH + 1, n))
    bands[:-1] = -weights.T[::-1]
    bands[-1] = weights.sum(axis=1) + np.bincount(earlier.ravel(), weights.ravel(), n)
    bands[-1] += 1e-9 * bands[-1].max()  # differences leave the mean open
    pulls = (weights * wanted).sum(axis=1)
    np.subtract.at(pulls, earlier, weights * wanted)
    return solveh_banded(bands[-n:], pulls)
