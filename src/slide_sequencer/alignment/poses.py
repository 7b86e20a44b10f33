"""Give the sections of an order rigid poses that agree along the series."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from slide_sequencer.alignment.chaining import chain, earlier_positions
from slide_sequencer.alignment.faces import REACH, face_leads, find_faces
from slide_sequencer.alignment.landmarks import ENOUGH, rigid_step
from slide_sequencer.matching.canvas import SIDE
from slide_sequencer.matching.evidence import Evidence
from slide_sequencer.matching.framing import Frame
from slide_sequencer.matching.pose_search import AS_MOUNTED, FACE_DOWN, FACE_UP, UPRIGHT
from slide_sequencer.model import Array, Pose, Result, SectionId, Work
from slide_sequencer.model.by_hand import honour

#: A series was mounted upright if this share of its joins needs no more than `UPRIGHT`. By chance,
#: a fifth do.
MOSTLY_UPRIGHT = 0.5
#: An upright pose is then preferred unless another fits this much better.
UPRIGHT_FAVOUR = 0.3
#: The log odds for one face over the other, for each unit by which it fits better. Differences
#: up to `FACE_NOISE` come from damage and mounting as often as from anatomy.
FACE_ODDS, FACE_NOISE = 30.0, 0.04
#: Below this fit even the rotation may be wrong, and the noise grows by this for each unit.
SURE_FIT, POOR_FIT_NOISE = 2.0, 0.12
#: No single pair gives higher log odds than this.
MOST_ODDS = 12.0
#: Landmarks count as a fit and as log odds that no images outweigh. They tell the face if they
#: miss by `FACE_MISS` of their spread more in one than in the other, so not when in a line.
LANDMARK_FIT, LANDMARK_ODDS, FACE_MISS = 25.0, 100.0, 0.25


def align(
    result: Result, evidence: Evidence, order: Sequence[int], work: Work
) -> tuple[dict[SectionId, Pose], list[SectionId]]:
    """Return each section's pose in the stack, and the sections whose face cannot be told."""
    arrangement, ids = result.arrangement, [evidence.sections[i].id for i in order]
    fits, steps, upright = _steps(evidence, np.array(order), work)
    lead = face_leads(fits)
    best = np.nan_to_num(fits).max(axis=2)
    noise = FACE_NOISE + POOR_FIT_NOISE * np.maximum(SURE_FIT - best, 0)
    odds = np.sign(lead) * np.clip(FACE_ODDS * (np.abs(lead) - noise), 0, MOST_ODDS)
    odds /= np.arange(1, REACH + 1)
    frames = [evidence.frames[index] for index in order]
    for at, lag, (step, misses) in _landmark_steps(result, frames):
        fits[at, lag], steps[at, lag] = LANDMARK_FIT, step
        if misses.max() > misses.min() + FACE_MISS:
            odds[at, lag] = np.sign(misses[1] - misses[0]) * LANDMARK_ODDS
    mirrored, unsure = find_faces(odds)
    faces = {section: hand.mirrored for section, hand in arrangement.hand_poses.items()}
    faces |= {section: each.pose.mirrored for section, each in arrangement.placements.items()}
    if (locked := arrangement.reference) and locked.section in ids:
        at, faces[locked.section] = ids.index(locked.section), locked.pose.mirrored
        if locked.section not in {*arrangement.hand_poses, *arrangement.placements}:
            mirrored ^= mirrored[at] != locked.pose.mirrored  # Its face is the stack's.
    for at, section in enumerate(ids):
        if section in faces:
            mirrored[at], unsure[at] = faces[section], False

    turned = mirrored[:, None] != mirrored[earlier_positions(len(order))]
    fits, steps = _pick(fits, turned), _pick(steps, turned)
    fits[1:, 0] = np.nan_to_num(fits[1:, 0])  # A face that the user chose has the search's pose.
    angles, shifts = chain(fits, steps, mirrored, upright=upright)

    fitted, by_hand = {}, {}
    for at, (section, frame) in enumerate(zip(ids, frames, strict=True)):
        scale = result.series.scale(frame.view.section)
        middle = np.divide(frame.view.section.shape, 2) - frame.centre
        down, across = (middle * scale).tolist()
        shift = complex(shifts[at]) * frame.span * frame.scale * scale / SIDE
        pose = Pose(float(angles[at]), bool(mirrored[at]), shift.real, shift.imag, frame.scale)
        fitted[section] = pose @ Pose(shift_y=down, shift_x=across)
        if (hand := arrangement.hand_poses.get(section)) and hand.angle is not None:
            by_hand[section] = hand.angle, (-down, -across)
    corrected = honour(fitted, arrangement.placements, arrangement.reference, by_hand)
    poses = {section: arrangement.orientation @ pose for section, pose in corrected.items()}
    return poses, [ids[at] for at in np.flatnonzero(unsure).tolist()]


def _landmark_steps(
    result: Result, frames: Sequence[Frame]
) -> Iterator[tuple[int, int, tuple[Array, Array]]]:
    """Yield the position, lag and `rigid_step` of each pair of sections with enough landmarks."""
    places = {frame.view.section.id: at for at, frame in enumerate(frames)}
    marked = (each.sections for each in result.arrangement.landmarks)
    counts = Counter(tuple(sorted(places.get(s, -1) for s in pair)) for pair in marked)
    for (before, at), count in counts.items():
        if count >= ENOUGH and before >= 0 and 0 < at - before <= REACH:
            pair = frames[before], frames[at]
            points = result.landmarks(*(frame.view.section.id for frame in pair)).swapaxes(0, 1)
            on_canvas = (
                (own + 0.5 - frame.centre) * SIDE / frame.span
                for own, frame in zip(points, pair, strict=True)
            )
            yield at, at - before - 1, rigid_step(*on_canvas)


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
    found = evidence.compare(np.sort(pairs), work).copy()
    agreement, (angle, down, across, _) = found["agreement"], np.moveaxis(found["pose"], 2, 0)
    turned = np.cos(np.radians(angle)) < np.cos(np.radians(UPRIGHT))
    best = np.take_along_axis(turned, np.nanargmax(agreement, axis=1)[:, None], 1)
    upright = bool(1 - best[lag == 0].mean() >= MOSTLY_UPRIGHT)
    # Between sparse sections, the search can prefer a wrong turn so far that no other was tried.
    if (untried := upright & best[:, 0] & np.isnan(agreement[:, AS_MOUNTED])).any():
        more = evidence.compare_as_mounted(np.sort(pairs[untried]), work)
        for name in ("agreement", "pose"):  # The arrays above are views of these.
            found[name][untried, AS_MOUNTED] = more[name][:, AS_MOUNTED]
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
