"""What the actions do to the project. Each gesture that edits makes one named undo step."""

from collections.abc import Callable, Collection, Sequence

from slide_sequencer.model import Arrangement, Join, SectionId, edits
from slide_sequencer.project import Project
from slide_sequencer.widgets.joins import Joins, counted


def chosen(project: Project) -> tuple[int, ...]:
    """Return the indices that an edit applies to: the selection, or else the entry in view."""
    return project.selection or (project.current,)


def named(project: Project, indices: Collection[int]) -> str:
    """Return what to call some entries in the name of an undo step."""
    if len(indices) > 1:
        return counted(len(indices), "section")
    [index] = indices
    return f"{'section' if project.arrangement.order[index] else 'gap'} {index + 1}"


def travel(project: Project, step: Callable[[], None]) -> None:
    """Undo or redo, and go to what that changed unless it is in view."""
    old = project.arrangement
    step()
    new = project.arrangement
    if old.placed == new.placed:
        joins = old.confirmed ^ new.confirmed
        changed = {a for a, join in zip(new.placed, new.joins, strict=False) if join in joins}
        changed.update(section for section, _ in old.hand_poses.items() ^ new.hand_poses.items())
        changed.update(_placed_anew(old, new))
        changed.update(section for section, _ in old.stains.items() ^ new.stains.items())
    else:
        returned = old.aside.keys() - new.aside.keys()
        changed = returned or set().union(*set(old.joins) ^ set(new.joins))
    indices = [index for index, entry in enumerate(new.order) if entry in changed]
    if indices and project.current not in indices:
        project.go_to(indices[0])


def _placed_anew(old: Arrangement, new: Arrangement) -> set[SectionId]:
    """Return the sections whose placement, landmarks or lock differ."""
    placed = {section for section, _ in old.placements.items() ^ new.placements.items()}
    marked = (each.sections for each in set(old.landmarks) ^ set(new.landmarks))
    locked = (each.section for each in {old.reference} ^ {new.reference} if each)
    return placed.union(*marked, locked)


def move(project: Project, indices: Collection[int], boundary: int) -> None:
    """Gather entries at a boundary, and show them there."""
    landing = edits.landing(indices, boundary)
    label = f"Move {named(project, indices)} to position {landing.start + 1}"
    project.commit(label, edits.move(project.arrangement, indices, boundary), select=landing)
    if project.current not in landing:
        project.current = landing.start
    project.selection = landing


def move_to(project: Project, start: int) -> None:
    """Move the chosen entries so that the first gets this index, or the nearest possible."""
    indices = set(chosen(project))
    others = [index for index in range(len(project.arrangement.order)) if index not in indices]
    before = others[: max(start, 0)]
    move(project, indices, before[-1] + 1 if before else 0)


def nudge(project: Project, step: int) -> None:
    """Move the chosen entries by some places."""
    move_to(project, chosen(project)[0] + step)


def reverse(project: Project) -> None:
    """Reverse the selected entries among their own places."""
    indices = project.selection
    label = f"Reverse {named(project, indices)}"
    project.commit(label, edits.reverse(project.arrangement, indices), select=indices)


def reverse_all(project: Project) -> None:
    """Reverse the whole series."""
    project.commit("Reverse the series", edits.reverse(project.arrangement))


def sort_by_name(project: Project) -> None:
    """Sort the series by name."""
    project.commit("Sort by name", edits.sort_by_name(project.arrangement, project.result.series))


def set_aside(project: Project, indices: Collection[int]) -> None:
    """Move sections to the tray, leaving gaps unless they are duplicates, and remove gaps."""
    sections = edits.sections_at(project.arrangement, indices)
    label = f"{'Set aside' if sections else 'Remove'} {named(project, indices)}"
    duplicates = project.result.duplicates(sections)
    project.commit(label, edits.set_aside(project.arrangement, indices, duplicates=duplicates))
    project.go_to(min(indices))


def bring_back(project: Project, sections: Sequence[SectionId], boundary: int | None) -> None:
    """Put sections from the tray at a boundary or else into their gaps, and show them there."""
    label = f"Bring back {counted(len(sections), 'section')}"
    project.commit(label, edits.bring_back(project.arrangement, sections, boundary))
    show(project, sections)


def show(project: Project, sections: Collection[SectionId]) -> None:
    """Select some sections of the stack, and go to the first."""
    indices = [i for i, entry in enumerate(project.arrangement.order) if entry in sections]
    if indices:
        project.current = indices[0]
        project.selection = indices


def select_block(project: Project, joins: Joins) -> None:
    """Select the entries between the doubtful joins around the chosen one."""
    project.selection = joins.block(chosen(project)[0])


def select_all(project: Project) -> None:
    """Select every entry."""
    project.selection = range(len(project.arrangement.order))


def insert_gap(project: Project) -> None:
    """Insert a gap after the entry in view."""
    boundary = project.current + 1
    label = f"Insert a gap at position {boundary + 1}"
    project.commit(label, edits.insert_gap(project.arrangement, boundary))


def set_stain(project: Project, indices: Collection[int], name: str) -> None:
    """Name the stain of some sections, in the spelling that the series has for it, if any."""
    name = " ".join(name.split())
    name = next((own for own in project.result.stain_names if own.lower() == name.lower()), name)
    label = f"{'Set' if name else 'Reset'} the stain of {named(project, indices)}"
    project.commit(label, edits.set_stain(project.arrangement, indices, name))


def chosen_joins(project: Project, joins: Joins) -> list[Join]:
    """Return the joins within the selection, or else the join in view."""
    selection = set(project.selection)
    starting = (joins.after[index] for index in selection & joins.after.keys())
    within = [join.join for join in starting if join.right in selection]
    in_view = joins.at(project.current)
    return within or ([in_view.join] if in_view else [])


def is_confirmed(project: Project, joins: Joins) -> bool:
    """Whether all of `chosen_joins` are confirmed."""
    wanted = chosen_joins(project, joins)
    return bool(wanted) and project.arrangement.confirmed.issuperset(wanted)


def toggle_confirmed(project: Project, joins: Joins) -> None:
    """Confirm `chosen_joins`, or release them if all are confirmed."""
    wanted = chosen_joins(project, joins)
    verb, edit = ("Confirm", edits.confirm)
    if is_confirmed(project, joins):
        verb, edit = ("Release", edits.unconfirm)
    project.commit(f"{verb} {counted(len(wanted), 'join')}", edit(project.arrangement, wanted))


def confirm_in_view(project: Project, joins: Joins) -> None:
    """Confirm the join in view."""
    if join := joins.at(project.current):
        label = f"Confirm join {join.left + 1}–{join.right + 1}"
        project.commit(label, edits.confirm(project.arrangement, [join.join]))


def is_pinned(project: Project, end: str) -> bool:
    """Whether the chosen section is pinned to an end, "first" or "last"."""
    pinned = getattr(project.arrangement, end)
    return pinned is not None and pinned == project.arrangement.order[chosen(project)[0]]


def toggle_pin(project: Project, end: str) -> None:
    """Pin the chosen section to an end, "first" or "last", or release it."""
    pin, index = edits.pin_first if end == "first" else edits.pin_last, chosen(project)[0]
    if is_pinned(project, end):
        project.commit(f"Unpin the {end} section", pin(project.arrangement, None))
    else:
        project.commit(f"Pin section {index + 1} as {end}", pin(project.arrangement, index))


def mirror(project: Project, indices: Collection[int] | None, *, aligned: bool = False) -> None:
    """Turn sections over, or all of them; `aligned` says how the user sees them."""
    shown = project.result.aligned_pose if aligned else project.result.shown_pose
    arrangement = edits.mirror(project.arrangement, indices, shown=shown)
    project.commit(f"Mirror {_some_or_all(project, indices)}", arrangement)


def turn(
    project: Project, clockwise: float, indices: Collection[int] | None, *, aligned: bool = False
) -> None:
    """Turn sections, or all of them, by some degrees; `aligned` as in `mirror`."""
    shown = project.result.aligned_pose if aligned else project.result.shown_pose
    arrangement = edits.turn(project.arrangement, -clockwise, indices, shown=shown)
    project.commit(f"Turn {_some_or_all(project, indices)} by {clockwise:g}°", arrangement)


def is_locked(project: Project) -> bool:
    """Whether the chosen section is the reference."""
    return project.arrangement.is_locked(project.arrangement.order[chosen(project)[0]])


def toggle_lock(project: Project, *, aligned: bool = False) -> None:
    """Lock the chosen section as the user sees it, or unlock it; `aligned` as in `mirror`."""
    shown = project.result.aligned_pose if aligned else project.result.shown_pose
    index, locked = chosen(project)[0], is_locked(project)
    label = f"{'Unlock' if locked else 'Lock'} section {index + 1}"
    project.commit(label, edits.lock(project.arrangement, None if locked else index, shown=shown))


def reset_pose(project: Project, indices: Collection[int] | None) -> None:
    """Forget the poses set by hand and the lock, of some sections or of all."""
    label = f"Reset the pose of {_some_or_all(project, indices)}"
    project.commit(label, edits.reset_pose(project.arrangement, indices))


def _some_or_all(project: Project, indices: Collection[int] | None) -> str:
    return "all sections" if indices is None else named(project, indices)
