"""The user's edits, as pure functions from one arrangement to the next.

Indices point into ``arrangement.order``. A boundary is the place before the entry with that
index, from 0 to ``len(order)``, counted before anything is taken out.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from natsort import natsort_keygen, ns

from slide_sequencer.model.arrangement import Arrangement, HandPose, Join, join_of
from slide_sequencer.model.mask import MaskEdit
from slide_sequencer.model.pose import Pose
from slide_sequencer.model.section import SectionId, Series
from slide_sequencer.model.work import InputError

_MIRROR = Pose(mirrored=True)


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
    entries = (arrangement.order[index] for index in sorted(set(indices)))
    return [section for section in entries if section is not None]


def move(arrangement: Arrangement, indices: Collection[int], boundary: int) -> Arrangement:
    """Gather entries into one block at a boundary; `landing` gives the block's new indices."""
    chosen = set(indices)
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
    places = range(len(order)) if indices is None else sorted(set(indices))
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
    section = None if index is None else arrangement.order[index]
    if index is not None and section not in (None, arrangement.placed[0]):
        arrangement = move(arrangement, [index], arrangement.order.index(arrangement.placed[0]))
    return replace(arrangement, first=section)


def pin_last(arrangement: Arrangement, index: int | None) -> Arrangement:
    """Make a section the last and pin it there; None, or a gap, releases the pin."""
    from_end = None if index is None else len(arrangement.order) - 1 - index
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
    return replace(arrangement, hand_poses=hand_poses)


def turn(
    arrangement: Arrangement,
    degrees: float,
    indices: Collection[int] | None = None,
    *,
    shown: Callable[[SectionId], Pose] | None = None,
) -> Arrangement:
    """Turn sections, or all of them, anticlockwise as displayed; `shown` as in `mirror`."""
    if indices is None:
        return replace(arrangement, orientation=_tidy(Pose(degrees) @ arrangement.orientation))
    poses = _before_orientation(arrangement, indices, Pose(degrees), shown)
    turned = {section: HandPose(pose.mirrored, pose.angle) for section, pose in poses.items()}
    return replace(arrangement, hand_poses={**arrangement.hand_poses, **turned})


def reset_pose(arrangement: Arrangement, indices: Collection[int] | None = None) -> Arrangement:
    """Forget the poses set by hand for some sections, or for all with their orientation."""
    if indices is None:
        return replace(arrangement, hand_poses={}, orientation=Pose())
    sections = set(sections_at(arrangement, indices))
    hand_poses = {s: pose for s, pose in arrangement.hand_poses.items() if s not in sections}
    return replace(arrangement, hand_poses=hand_poses)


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
