"""Give the sections of an order rigid poses that agree along the series."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.measures.canvas import SIDE
from slide_sequencer.measures.pose import UPRIGHT
from slide_sequencer.measures.similarity import fit
from slide_sequencer.model import Array, Pose, SectionId
from slide_sequencer.ordering.chaining import chain, earlier_positions
from slide_sequencer.ordering.faces import REACH, find_faces

#: A series was mounted upright if this share of its joins needs no more than `UPRIGHT.turn`.
MOSTLY_UPRIGHT = 0.7
#: An upright pose is then preferred unless another fits this much better.
UPRIGHT_FAVOUR = 0.3
#: The log odds for one face over the other, for each unit by which it fits better. Differences
#: up to `FACE_NOISE` come from damage and mounting as often as from anatomy.
FACE_ODDS, FACE_NOISE = 30.0, 0.04
#: Below this fit even the rotation may be wrong, and the noise grows by this for each unit.
SURE_FIT, POOR_FIT_NOISE = 2.0, 0.12
#: No single pair gives higher log odds than this.
MOST_ODDS = 12.0


def align(evidence: Evidence, order: Sequence[int]) -> tuple[dict[SectionId, Pose], list[int]]:
    """Return each section's pose in the stack, and the sections whose face cannot be told.

    Sections up to `REACH` apart must have been compared.
    """
    arrangement = evidence.result.arrangement
    ids = [evidence.sections[i].id for i in order]
    upright = _mounted_upright(evidence, order)
    fits, steps = _steps(evidence, order, upright)
    lead = np.nan_to_num(fits[..., 0], nan=-9) - np.nan_to_num(fits[..., 1], nan=-9)
    best = np.nan_to_num(fits).max(axis=2)
    noise = FACE_NOISE + POOR_FIT_NOISE * np.maximum(SURE_FIT - best, 0)
    odds = np.sign(lead) * np.clip(FACE_ODDS * (np.abs(lead) - noise), 0, MOST_ODDS)
    mirrored, unsure = find_faces(odds / np.arange(1, REACH + 1))
    for at, section in enumerate(ids):
        if hand := arrangement.hand_poses.get(section):
            mirrored[at], unsure[at] = hand.mirrored, False

    turned = mirrored[:, None] != mirrored[earlier_positions(len(order))]
    lacking = np.flatnonzero(np.isnan(_pick(fits, turned)[1:, 0])).tolist()
    if evidence.compare([(order[at], order[at + 1]) for at in lacking], both=True):
        fits, steps = _steps(evidence, order, upright)
    angles, shifts = chain(_pick(fits, turned), _pick(steps, turned), mirrored, upright=upright)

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


def _pick(by_face: Array, turned: Array) -> Array:
    return by_face[(*np.indices(turned.shape), turned.astype(int))]


def _mounted_upright(evidence: Evidence, order: Sequence[int]) -> bool:
    """Return whether most joins are upright, and if so, try the others that way."""
    fits, steps = _steps(evidence, order, False)
    faces = np.nan_to_num(fits[1:, 0], nan=-9).argmax(axis=1)
    upright = _is_upright(steps[np.arange(1, len(order)), 0, faces, 0])
    if upright.mean() < MOSTLY_UPRIGHT:
        return False
    evidence.compare(compress(pairwise(order), ~upright), searches=(UPRIGHT,))
    return True


def _is_upright(angles: Array) -> Array:
    return np.cos(np.radians(angles)) > np.cos(np.radians(UPRIGHT.turn))


def _steps(evidence: Evidence, order: Sequence[int], upright: bool) -> tuple[Array, Array]:
    """Return how each section lies on those before it, as it is and mirrored.

    Returns
    -------
    fits : (N, REACH, 2) array
        NaN where that face was not compared.
    steps : (N, REACH, 2, 3) array
        Angle, row shift and column shift.
    """
    pairs, matches = evidence.matches()
    worth = fit(matches) - upright * UPRIGHT_FAVOUR * ~_is_upright(matches["pose"][:, 0])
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
