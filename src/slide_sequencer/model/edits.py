"""The user's edits, as pure functions from one arrangement to the next.

Indices point into ``arrangement.order``. A boundary is the place before the entry with that
index, from 0 to ``len(order)``, counted before anything is taken out. The edits that
need to know where the sections lie take the whole result. `Result.edited` takes the outcome.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise, zip_longest
from math import isfinite

from natsort import natsort_keygen, ns

from slide_sequencer.model.arrangement import Arrangement, HandPose, Join, join_of
from slide_sequencer.model.by_hand import Landmark, Placement, Point, Reference
from slide_sequencer.model.mask import MaskEdit
from slide_sequencer.model.pose import Pose
from slide_sequencer.model.result import Result
from slide_sequencer.model.section import SectionId, Series
from slide_sequencer.model.work import InputError

_MIRROR = Pose(mirrored=True)
#: A placed section is tied to this many on either side, as some may be edited or leave the stack.
_TIES = 3
#: The least and the most by which a section can be scaled.
SCALES = 0.1, 10.0


def with_order(arrangement: Arrangement, places: Iterable[SectionId | None]) -> Arrangement:
    """Take new `Arrangement.places`, and drop the confirmed joins and pins that they break."""
    places, aside = tuple(places), arrangement.aside
    new = replace(
        arrangement,
        order=tuple(None if entry in aside else entry for entry in places),
        gaps={entry: index for index, entry in enumerate(places) if entry and entry in aside},
    )
    return replace(
        new,
        confirmed=new.confirmed.intersection(new.joins),
        first=new.first if new.first in new.placed[:1] else None,
        last=new.last if new.last in new.placed[-1:] else None,
    )


def sections_at(arrangement: Arrangement, indices: Iterable[int]) -> list[SectionId]:
    """Return the sections at some indices, in order and without gaps."""
    entries = (arrangement.order[index] for index in _within(arrangement, indices))
    return [section for section in entries if section is not None]


def move(arrangement: Arrangement, indices: Collection[int], boundary: int) -> Arrangement:
    """Gather entries into one block at a boundary; `landing` gives the block's new indices."""
    chosen = set(_within(arrangement, indices))
    _within(arrangement, [boundary], boundaries=True)
    order = [entry for index, entry in enumerate(arrangement.places) if index not in chosen]
    start = landing(chosen, boundary).start
    order[start:start] = [arrangement.places[index] for index in sorted(chosen)]
    return with_order(arrangement, order)


def landing(indices: Collection[int], boundary: int) -> range:
    """Return the indices that entries have after a `move`."""
    start = boundary - sum(index < boundary for index in indices)
    return range(start, start + len(indices))


def reverse(arrangement: Arrangement, indices: Collection[int] | None = None) -> Arrangement:
    """Reverse some entries among their own places, or the whole series with its pins."""
    order = list(arrangement.places)
    places = range(len(order)) if indices is None else _within(arrangement, indices)
    for place, source in zip(places, reversed(places), strict=True):
        order[place] = arrangement.places[source]
    if len(places) == len(order):
        arrangement = replace(arrangement, first=arrangement.last, last=arrangement.first)
    return with_order(arrangement, order)


def sort_by_name(arrangement: Arrangement, series: Series) -> Arrangement:
    """Sort the sections as people count, with 2 before 10; lost ones keep their positions."""
    key = natsort_keygen(lambda section: series.by_id[section].name, alg=ns.IGNORECASE | ns.PATH)
    by_name = iter(sorted(filter(None, arrangement.places), key=key))
    order = (None if entry is None else next(by_name) for entry in arrangement.places)
    return with_order(arrangement, order)


def set_aside(
    arrangement: Arrangement,
    indices: Collection[int],
    *,
    reason: str = "Set aside by hand",
    duplicates: Collection[SectionId] = (),
) -> Arrangement:
    """Take sections out of the stack, each leaving a gap. Gaps among `indices` are removed.

    Parameters
    ----------
    duplicates
        Sections that leave no gap, as `Result.duplicates` finds them.

    Raises
    ------
    InputError
        If no section would be left.
    """
    sections = sections_at(arrangement, indices)
    if len(sections) == len(arrangement.placed):
        raise InputError("At least one section must stay in the stack.")
    aside = {**arrangement.aside, **dict.fromkeys(sections, reason)}
    closing = {i for i in indices if arrangement.order[i] in (None, *duplicates)}
    return with_order(
        replace(arrangement, aside=aside, kept=arrangement.kept.difference(sections)),
        (entry for index, entry in enumerate(arrangement.places) if index not in closing),
    )


def bring_back(
    arrangement: Arrangement, sections: Sequence[SectionId], boundary: int | None = None
) -> Arrangement:
    """Return sections that were set aside to the stack, and keep solvers from removing them.

    Without a boundary, each fills the gap that it left, and one that left none stays aside. With
    one, they go there and their gaps close.
    """
    places = arrangement.places
    able = arrangement.gaps if boundary is None else arrangement.aside
    back = dict.fromkeys(section for section in sections if section in able)
    if boundary is not None:
        _within(arrangement, [boundary], boundaries=True)
        before, after = places[:boundary], places[boundary:]
        places = (
            *(e for e in before if e not in back),
            *back,
            *(e for e in after if e not in back),
        )
    aside = {section: why for section, why in arrangement.aside.items() if section not in back}
    return with_order(replace(arrangement, aside=aside, kept=arrangement.kept.union(back)), places)


def insert_gap(arrangement: Arrangement, boundary: int) -> Arrangement:
    """Insert a blank plane for a lost section."""
    places = arrangement.places
    _within(arrangement, [boundary], boundaries=True)
    return with_order(arrangement, (*places[:boundary], None, *places[boundary:]))


def take_solution(
    arrangement: Arrangement,
    series: Series,
    placed: Sequence[SectionId],
    aside: Mapping[SectionId, str],
    *,
    from_current: bool = False,
    duplicates: Collection[SectionId] = (),
) -> Arrangement:
    """Take the stack that a solver found and the sections that it set aside, with the reasons.

    A gap stays between its two sections if they are still neighbours. Otherwise it follows the
    section before it, or closes if it kept the place of a section set aside, which is then unknown.

    Parameters
    ----------
    from_current
        The present order was only checked, so that its places hold: no gap closes, and a section
        that is set aside leaves one. In the input order, so does an unreadable file.
    duplicates
        Sections of `aside` that leave no gap.
    """
    places, staying = arrangement.places, set(placed)
    if from_current and arrangement.order == Arrangement.as_read(series).order:
        places = tuple(series.by_id)
    keeping = {*arrangement.gaps, *(places if from_current else ())}.difference(duplicates)
    runs: list[tuple[SectionId | None, list[SectionId | None]]] = [(None, [])]
    for entry in places:
        if entry in staying:
            runs.append((entry, []))
        elif entry is None or entry in keeping:
            runs[-1][1].append(entry)
    neighbours = {join_of(a, b): a for a, b in pairwise(placed)}
    gaps: dict[SectionId | None, list[SectionId | None]] = {}
    for (before, run), (after, _) in pairwise([*runs, (None, [])]):
        anchor = before
        if before and after and join_of(before, after) in neighbours:
            anchor = neighbours[join_of(before, after)]
            run = run if anchor == before else run[::-1]
        elif not from_current and (before, after) not in _ends(placed):
            run = [entry for entry in run if entry is None]
        gaps.setdefault(anchor, []).extend(run)
    order = [entry for section in placed for entry in (section, *gaps.get(section, ()))]
    left_out = {s: why for s, why in {**arrangement.aside, **aside}.items() if s not in staying}
    return with_order(replace(arrangement, aside=left_out), [*gaps.get(None, ()), *order])


def _ends(placed: Sequence[SectionId]) -> list[tuple[SectionId | None, SectionId | None]]:
    return [(None, placed[0]), (placed[-1], None)] if placed else []


def confirm(arrangement: Arrangement, joins: Iterable[Join]) -> Arrangement:
    """Mark joins as right, so that every solver keeps them."""
    confirmed = arrangement.confirmed.union(joins).intersection(arrangement.joins)
    return replace(arrangement, confirmed=confirmed)


def unconfirm(arrangement: Arrangement, joins: Iterable[Join]) -> Arrangement:
    """Leave joins to the solvers again."""
    return replace(arrangement, confirmed=arrangement.confirmed.difference(joins))


def pin_first(arrangement: Arrangement, index: int | None) -> Arrangement:
    """Make a section the first and pin it there; None, or a gap, releases the pin."""
    section = None if index is None else arrangement.order[_within(arrangement, [index])[0]]
    if index is not None and section not in (None, arrangement.placed[0]):
        arrangement = move(arrangement, [index], arrangement.order.index(arrangement.placed[0]))
    return replace(arrangement, first=section)


def pin_last(arrangement: Arrangement, index: int | None) -> Arrangement:
    """Make a section the last and pin it there; None, or a gap, releases the pin."""
    from_end = (
        None if index is None else len(arrangement.order) - 1 - _within(arrangement, [index])[0]
    )
    return reverse(pin_first(reverse(arrangement), from_end))


def mirror(
    arrangement: Arrangement,
    indices: Collection[int] | None = None,
    *,
    shown: Callable[[SectionId], Pose] | None = None,
) -> Arrangement:
    """Turn sections over, or all of them. Alignment still fits an angle not set by hand.

    Parameters
    ----------
    shown
        The pose in which the user sees a section, such as `Result.shown_pose`.
    """
    if indices is None:
        return replace(arrangement, orientation=_tidy(_MIRROR @ arrangement.orientation))
    hand_poses = dict(arrangement.hand_poses)
    for section, pose in _before_orientation(arrangement, indices, _MIRROR, shown).items():
        free = hand_poses.get(section, HandPose()).angle is None
        hand_poses[section] = HandPose(pose.mirrored, None if free else pose.angle)
    return _carried(replace(arrangement, hand_poses=hand_poses), indices, _MIRROR)


def turn(
    arrangement: Arrangement,
    degrees: float,
    indices: Collection[int] | None = None,
    *,
    shown: Callable[[SectionId], Pose] | None = None,
) -> Arrangement:
    """Turn sections, or all of them, anticlockwise as displayed; `shown` as in `mirror`.

    In the aligned stack, each turns about the middle of its tissue.
    """
    if indices is None:
        return replace(arrangement, orientation=_tidy(Pose(degrees) @ arrangement.orientation))
    poses = _before_orientation(arrangement, indices, Pose(degrees), shown)
    turned = {section: HandPose(pose.mirrored, pose.angle) for section, pose in poses.items()}
    arrangement = replace(arrangement, hand_poses={**arrangement.hand_poses, **turned})
    return _carried(arrangement, indices, Pose(degrees))


def adjust(
    result: Result,
    index: int,
    *,
    shift: Point = (0, 0),
    degrees: float = 0,
    scale: float = 1,
    about: Point | None = None,
    onward: bool | None = None,
) -> Arrangement:
    """Move a section over its neighbours in the aligned stack. Later runs leave it so on them.

    Parameters
    ----------
    shift
        Down and to the right, in stack pixels.
    degrees, scale
        Anticlockwise as displayed, and a factor.
    about
        The point to turn and scale about, in stack pixels from the centre of the stack. By
        default it is that of the last time, or else the centre, where alignment puts the tissue.
    onward
        Whether all sections that follow get this section's whole correction. None leaves that as
        it is, which at first is not.

    Raises
    ------
    InputError
        If the section is locked or has not been aligned, or a value is out of range.
    """
    arrangement, section = result.arrangement, _section_at(result.arrangement, index)
    _refuse_locked(arrangement, [index])
    if section not in result.poses:
        raise InputError(f"Section {index + 1} has not been aligned yet.")
    before, earlier = result.poses[section], arrangement.placements.get(section)
    if not isfinite(sum((*shift, degrees, *(about or ())))):
        raise InputError("The shift and the angle must be finite numbers.")
    if not SCALES[0] <= scale * before.scale <= SCALES[1]:
        raise InputError("A section can be scaled by {:g} to {:g}.".format(*SCALES))
    if about is None:
        about = before.apply(earlier.pivot) if earlier else (0, 0)
    onward = bool(earlier and earlier.onward) if onward is None else onward
    change = Pose(degrees, False, *shift, scale).about(about)
    pose, back = change @ before, arrangement.orientation.inverse()

    at = arrangement.placed.index(section)
    ahead, following = arrangement.placed[:at], arrangement.placed[at + 1 :]
    sides = zip_longest(ahead[::-1][:_TIES], () if onward else following[:_TIES])
    near = [other for other in chain(*sides) if other and other in result.poses]
    ties = tuple((other, result.poses[other].inverse() @ pose) for other in near)
    moving = {section, *(following if onward else ())}
    placements, hand_poses = {}, dict(arrangement.hand_poses)
    for other, placement in arrangement.placements.items():
        kept = tuple(tie for tie in placement.ties if (tie[0] in moving) == (other in moving))
        placements[other] = replace(placement, ties=kept)
        if other in result.poses and (other in moving or kept != placement.ties):
            now = change @ result.poses[other] if other in moving else result.poses[other]
            placements[other] = replace(placements[other], pose=back @ now)
    placements[section] = Placement(back @ pose, ties, before.inverse().apply(about), onward)
    for other in moving.intersection(hand_poses, result.poses).difference(placements):
        if hand_poses[other].angle is not None:
            angle = _tidy(back @ change @ result.poses[other]).angle
            hand_poses[other] = replace(hand_poses[other], angle=angle)
    return replace(arrangement, placements=placements, hand_poses=hand_poses)


def reset_pose(arrangement: Arrangement, indices: Collection[int] | None = None) -> Arrangement:
    """Forget the poses set by hand and the lock, of some sections or of all with their orientation.

    Landmarks stay.
    """
    if indices is None:
        return replace(
            arrangement, hand_poses={}, placements={}, reference=None, orientation=Pose()
        )
    sections = set(sections_at(arrangement, indices))
    posed = sections.intersection([*arrangement.hand_poses, *arrangement.placements])
    return replace(
        arrangement,
        hand_poses={s: pose for s, pose in arrangement.hand_poses.items() if s not in sections},
        placements={s: p for s, p in _untied(arrangement, posed).items() if s not in sections},
        reference=None if any(map(arrangement.is_locked, sections)) else arrangement.reference,
    )


def lock(
    arrangement: Arrangement, index: int | None, *, shown: Callable[[SectionId], Pose] | None = None
) -> Arrangement:
    """Make a section the reference, which stays as `shown` while the others are laid on it.

    None releases the reference. Without `shown`, which is as in `mirror`, it stays as scanned.
    """
    if index is None:
        return replace(arrangement, reference=None)
    section = _section_at(arrangement, index)
    pose = arrangement.orientation.inverse() @ (shown or arrangement.unaligned_pose)(section)
    return replace(arrangement, reference=Reference(section, pose))


def add_landmark(
    result: Result, first: tuple[int, Point], second: tuple[int, Point]
) -> Arrangement:
    """Mark one spot of the tissue in two neighbouring sections.

    Elastic alignment brings each such pair together, and three or more set the rigid fit too.

    Parameters
    ----------
    first, second
        The index of a section, and the row and column in its own pixels.

    Raises
    ------
    InputError
        If the sections are not neighbours, or a point lies outside its section.
    """
    arrangement = result.arrangement

    def marked(index: int, point: Point) -> tuple[SectionId, Point]:
        section = _section_at(arrangement, index)
        rows, columns = result.series.by_id[section].shape
        down, across = float(point[0] + 0.5) / rows, float(point[1] + 0.5) / columns
        if not (0 <= down <= 1 and 0 <= across <= 1):
            raise InputError(f"That point lies outside section {index + 1}.")
        return section, (down, across)

    (a, in_a), (b, in_b) = marked(*first), marked(*second)
    if join_of(a, b) not in arrangement.joins:
        raise InputError(f"Sections {first[0] + 1} and {second[0] + 1} are not neighbours.")
    return replace(arrangement, landmarks=(*arrangement.landmarks, Landmark((a, b), (in_a, in_b))))


def remove_landmarks(arrangement: Arrangement, landmarks: Collection[Landmark]) -> Arrangement:
    """Forget some of `Arrangement.landmarks`."""
    kept = tuple(each for each in arrangement.landmarks if each not in landmarks)
    return replace(arrangement, landmarks=kept)


def paint_mask(
    arrangement: Arrangement, indices: Collection[int], edit: MaskEdit | None
) -> Arrangement:
    """Replace the brush strokes on the masks of some sections; None clears them."""
    masks = {**arrangement.masks, **dict.fromkeys(sections_at(arrangement, indices), edit)}
    return replace(arrangement, masks={s: mask for s, mask in masks.items() if mask is not None})


def set_stain(arrangement: Arrangement, indices: Collection[int], name: str) -> Arrangement:
    """Name the stain of some sections; an empty name leaves it to the images again."""
    stains = {**arrangement.stains, **dict.fromkeys(sections_at(arrangement, indices), name)}
    return replace(arrangement, stains={s: stain for s, stain in stains.items() if stain})


def _within(
    arrangement: Arrangement, indices: Iterable[int], *, boundaries: bool = False
) -> list[int]:
    """Return distinct indices in order, and refuse any that the order does not have."""
    distinct, last = sorted(set(indices)), len(arrangement.order) - (not boundaries)
    for index in distinct[:1] + distinct[-1:]:
        if not 0 <= index <= last:
            raise InputError(f"The index {index} is outside the order: it must be 0 to {last}.")
    return distinct


def _section_at(arrangement: Arrangement, index: int) -> SectionId:
    section = arrangement.order[index] if 0 <= index < len(arrangement.order) else None
    if section is None:
        raise InputError(f"There is no section at position {index + 1}.")
    return section


def _refuse_locked(arrangement: Arrangement, indices: Collection[int]) -> None:
    for index in _within(arrangement, indices):
        if arrangement.is_locked(arrangement.order[index]):
            raise InputError(f"Section {index + 1} is locked as the reference. Unlock it first.")


def _untied(arrangement: Arrangement, moved: Collection[SectionId]) -> dict[SectionId, Placement]:
    """Return the placements without their ties to some sections, so that those move alone."""
    return {
        section: replace(each, ties=tuple(tie for tie in each.ties if tie[0] not in moved))
        for section, each in arrangement.placements.items()
    }


def _carried(arrangement: Arrangement, indices: Collection[int], change: Pose) -> Arrangement:
    """Apply a flip or turn, as displayed, to those of some sections that were placed by hand."""
    _refuse_locked(arrangement, indices)
    sections = set(sections_at(arrangement, indices))
    placements = _untied(arrangement, sections)
    for section in sections.intersection(placements):
        placement = placements[section]
        shown = _tidy(arrangement.orientation @ placement.pose)
        placements[section] = placement.after(
            (shown.inverse() @ change @ shown).about(placement.pivot)
        )
    return replace(arrangement, placements=placements)


def _before_orientation(
    arrangement: Arrangement,
    indices: Collection[int],
    change: Pose,
    shown: Callable[[SectionId], Pose] | None,
) -> Mapping[SectionId, Pose]:
    """Apply a change as displayed, and return each pose without the series' orientation."""
    shown = shown or arrangement.unaligned_pose
    undo = arrangement.orientation.inverse()
    return {s: _tidy(undo @ change @ shown(s)) for s in sections_at(arrangement, indices)}


def _tidy(pose: Pose) -> Pose:
    """Drop the shift and the rounding error, so that four quarter turns are no turn."""
    return Pose(round(pose.angle, 6) + 0.0, pose.mirrored)
