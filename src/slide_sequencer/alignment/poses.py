"""Give the sections of an order rigid poses that agree along the series."""

from collections.abc import Sequence

import numpy as np

from slide_sequencer.alignment.chaining import chain, earlier_positions
from slide_sequencer.alignment.faces import REACH, find_faces
from slide_sequencer.matching.canvas import SIDE
from slide_sequencer.matching.evidence import Evidence
from slide_sequencer.matching.pose_search import AS_MOUNTED, FACE_DOWN, FACE_UP, UPRIGHT
from slide_sequencer.model import Array, Pose, Result, SectionId, Work

#: A series was mounted upright if this share of its joins needs no more than `UPRIGHT`.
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


def align(
    result: Result, evidence: Evidence, order: Sequence[int], work: Work
) -> tuple[dict[SectionId, Pose], list[SectionId]]:
    """Return each section's pose in the stack, and the sections whose face cannot be told."""
    arrangement, ids = result.arrangement, [evidence.sections[i].id for i in order]
    fits, steps, upright = _steps(evidence, np.array(order), work)
    lead = np.nan_to_num(fits[..., 0], nan=-9) - np.nan_to_num(fits[..., 1], nan=-9)
    best = np.nan_to_num(fits).max(axis=2)
    noise = FACE_NOISE + POOR_FIT_NOISE * np.maximum(SURE_FIT - best, 0)
    odds = np.sign(lead) * np.clip(FACE_ODDS * (np.abs(lead) - noise), 0, MOST_ODDS)
    mirrored, unsure = find_faces(odds / np.arange(1, REACH + 1))
    for at, section in enumerate(ids):
        if hand := arrangement.hand_poses.get(section):
            mirrored[at], unsure[at] = hand.mirrored, False

    turned = mirrored[:, None] != mirrored[earlier_positions(len(order))]
    fits, steps = _pick(fits, turned), _pick(steps, turned)
    fits[1:, 0] = np.nan_to_num(fits[1:, 0])  # A face that the user chose has the search's pose.
    angles, shifts = chain(fits, steps, mirrored, upright=upright)

    poses = {}
    for at, section in enumerate(ids):
        frame, hand = evidence.frames[order[at]], arrangement.hand_poses.get(section)
        scale = result.series.scale(frame.view.section)
        middle = np.divide(frame.view.section.shape, 2) - frame.centre
        down, across = (middle * scale).tolist()
        shift = complex(shifts[at]) * frame.span * frame.scale * scale / SIDE
        angle = hand.angle if hand and hand.angle is not None else float(angles[at])
        pose = Pose(angle, bool(mirrored[at]), shift.real, shift.imag, frame.scale)
        poses[section] = arrangement.orientation @ pose @ Pose(shift_y=down, shift_x=across)
    return poses, [ids[at] for at in np.flatnonzero(unsure).tolist()]


def _pick(by_face: Array, turned: Array) -> Array:
    return by_face[(*np.indices(turned.shape), turned.astype(int))]


def _steps(evidence: Evidence, order: Array, work: Work) -> tuple[Array, Array, bool]:
    """Return how each section lies on those before it, as it is and mirrored.

    Returns
    -------
    fits : (N, REACH, 2) array
        The agreement; NaN where that face was not plausible.
    steps : (N, REACH, 2, 3) array
        Angle, row shift and column shift.
    upright
        Whether most sections were mounted at about one angle.
    """
    at, lag = np.nonzero(np.arange(len(order))[:, None] > np.arange(REACH))
    pairs = np.column_stack([order[at - lag - 1], order[at]])
    found = evidence.compare(np.sort(pairs), work)
    agreement, (angle, down, across, _) = found["agreement"], np.moveaxis(found["pose"], 2, 0)
    turned = np.cos(np.radians(angle)) < np.cos(np.radians(UPRIGHT))
    best = np.take_along_axis(turned, np.nanargmax(agreement, axis=1)[:, None], 1)
    upright = bool(1 - best[lag == 0].mean() >= MOSTLY_UPRIGHT)
    agreement = agreement - upright * UPRIGHT_FAVOUR * turned
    # Where the earlier section is the one that was moved, the inverse pose is wanted.
    face, back = np.arange(3) == FACE_DOWN, -np.exp(-1j * np.radians(angle)) * (down + 1j * across)
    inverse = [np.where(face, angle, -angle), back.real, np.where(face, -back.imag, back.imag)]
    poses = np.moveaxis(np.where(pairs[:, :1] < pairs[:, 1:], [angle, down, across], inverse), 0, 2)
    mounted = agreement[:, AS_MOUNTED] > np.nan_to_num(agreement[:, FACE_UP], nan=-9)
    ways = np.column_stack([np.where(mounted, AS_MOUNTED, FACE_UP), np.full(len(at), FACE_DOWN)])
    fits, steps = np.full((len(order), REACH, 2), np.nan), np.zeros((len(order), REACH, 2, 3))
    each = np.arange(len(at))[:, None]
    fits[at, lag], steps[at, lag] = agreement[each, ways], poses[each, ways]
    return fits, steps, upright
