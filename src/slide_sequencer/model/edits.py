"""The user's edits, as pure functions from one arrangement to the next.

Indices point into ``arrangement.order``. A boundary is the place before the entry with that
index, from 0 to ``len(order)``, counted before anything is taken out.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from natsort import natsort_keygen, ns

from slide_sequencer.model.arrangement import Arrangement, HandPose, Join
from slide_sequencer.model.mask import MaskEdit
from slide_sequencer.model.pose import Pose
from slide_sequencer.model.section import SectionId, Series
from slide_sequencer.model.work import InputError

_MIRROR = Pose(mirrored=True)


def with_order(arrangement: Arrangement, order: Iterable[SectionId | None]) -> Arrangement:
    """Take a new order, and drop the confirmed joins and pins that it breaks."""
    new = replace(arrangement, order=tuple(order))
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
    order = [entry for index, entry in enumerate(arrangement.order) if index not in chosen]
    start = landing(chosen, boundary).start
    order[start:start] = [arrangement.order[index] for index in sorted(chosen)]
    return with_order(arrangement, order)


def landing(indices: Collection[int], boundary: int) -> range:
    """Return the indices that entries have after a `move`."""
    start = boundary - sum(index < boundary for index in indices)
    return range(start, start + len(indices))


def reverse(arrangement: Arrangement, indices: Collection[int] | None = None) -> Arrangement:
    """Reverse some entries among their own places, or the whole series with its pins."""
    order = list(arrangement.order)
    places = range(len(order)) if indices is None else sorted(set(indices))
    for place, source in zip(places, reversed(places), strict=True):
        order[place] = arrangement.order[source]
    if len(places) == len(order):
        arrangement = replace(arrangement, first=arrangement.last, last=arrangement.first)
    return with_order(arrangement, order)


def sort_by_name(arrangement: Arrangement, series: Series) -> Arrangement:
    """Sort the sections as people count, with 2 before 10; gaps keep their positions."""
    key = natsort_keygen(lambda section: series.by_id[section].name, alg=ns.IGNORECASE | ns.PATH)
    by_name = iter(sorted(arrangement.placed, key=key))
    order = (None if entry is None else next(by_name) for entry in arrangement.order)
    return with_order(arrangement, order)


def set_aside(
    arrangement: Arrangement, indices: Collection[int], *, reason: str = "Set aside by hand"
) -> Arrangement:
    """Take sections out of the stack; gaps among `indices` are removed.

    Raises
    ------
    InputError
        If no section would be left.
    """
    sections, chosen = sections_at(arrangement, indices), set(indices)
    if len(sections) == len(arrangement.placed):
        raise InputError("At least one section must stay in the stack.")
    aside = {**arrangement.aside, **dict.fromkeys(sections, reason)}
    return with_order(
        replace(arrangement, aside=aside, kept=arrangement.kept.difference(sections)),
        (entry for index, entry in enumerate(arrangement.order) if index not in chosen),
    )


def bring_back(
    arrangement: Arrangement, sections: Sequence[SectionId], boundary: int
) -> Arrangement:
    """Put sections that were set aside at a boundary, and keep solvers from removing them."""
    back = [section for section in dict.fromkeys(sections) if section in arrangement.aside]
    aside = {section: why for section, why in arrangement.aside.items() if section not in back}
    return with_order(
        replace(arrangement, aside=aside, kept=arrangement.kept.union(back)),
        (*arrangement.order[:boundary], *back, *arrangement.order[boundary:]),
    )


def insert_gap(arrangement: Arrangement, boundary: int) -> Arrangement:
    """Insert a blank plane for a lost section."""
    order = arrangement.order
    return with_order(arrangement, (*order[:boundary], None, *order[boundary:]))


def remove_gaps(arrangement: Arrangement, indices: Collection[int]) -> Arrangement:
    """Remove the gaps among `indices`."""
    entries = enumerate(arrangement.order)
    return with_order(arrangement, (e for i, e in entries if e is not None or i not in indices))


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
