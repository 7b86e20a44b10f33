"""What the user adds to the alignment: placements, landmarks and a reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from slide_sequencer.model.pose import Pose
from slide_sequencer.model.section import SectionId

#: A row and a column.
Point = tuple[float, float]


@dataclass(frozen=True)
class Placement:
    """Where the user laid a section: its face, angle, shift and scale among its neighbours.

    A later run may turn or shift the whole stack, so the section is tied to others, not to the
    stack. No chain of ties leads back to where it began.

    Attributes
    ----------
    pose
        Before the series' orientation. It counts only while no section of `ties` is in the stack.
    ties
        Sections, each with the pose of this one in its frame. The first in the stack counts.
    pivot
        The point that later turns leave in place, in stack pixels from the section's centre.
    onward
        Whether the sections beyond it, seen from its tie, get the same correction.
    """

    pose: Pose
    ties: tuple[tuple[SectionId, Pose], ...] = ()
    pivot: Point = (0.0, 0.0)
    onward: bool = False

    def after(self, first: Pose) -> "Placement":
        """Return the placement of the section once `first` was applied to its own pixels."""
        ties = tuple((other, pose @ first) for other, pose in self.ties)
        return replace(self, pose=self.pose @ first, ties=ties)

    def zoomed(self, zoom: float) -> "Placement":
        """Return it for a stack with `zoom` pixels in place of one."""
        ties = tuple((other, pose.zoomed(zoom)) for other, pose in self.ties)
        pivot = self.pivot[0] * zoom, self.pivot[1] * zoom
        return Placement(self.pose.zoomed(zoom), ties, pivot, self.onward)


@dataclass(frozen=True)
class Landmark:
    """One spot of the tissue, marked in two sections.

    Attributes
    ----------
    points
        In each section, as shares of its height and width, which hold at any resolution.
    """

    sections: tuple[SectionId, SectionId]
    points: tuple[Point, Point]


@dataclass(frozen=True)
class Reference:
    """The section that no alignment moves or warps, with its pose before the orientation."""

    section: SectionId
    pose: Pose


def honour(
    fitted: Mapping[SectionId, Pose],
    placements: Mapping[SectionId, Placement],
    reference: Reference | None,
    angles: Mapping[SectionId, tuple[float, Point]],
) -> dict[SectionId, Pose]:
    """Return poses as the user corrected them. All are before the series' orientation.

    Parameters
    ----------
    fitted
        The poses that the images give, in the order of the stack.
    angles
        Each angle that was set by hand, with the point of its section that stays in place.
    """
    base, order = dict(fitted), list(fitted)
    ties = {
        section: next((tie for tie in placement.ties if tie[0] in base), (None, placement.pose))
        for section, placement in placements.items()
        if section in base
    }

    def pose_of(start: SectionId) -> Pose:
        section: SectionId | None = start
        steps: dict[SectionId, Pose] = {}
        while section is not None and section in ties and section not in steps:
            steps[section], section = ties[section][1], ties[section][0]
        pose = None if section is None else base[section]
        if pose and section is not None and section in angles:
            angle, pivot = angles[section]
            pose = Pose(angle - pose.angle).about(pose.apply(pivot)) @ pose
        for step in reversed(steps.values()):
            pose = pose @ step if pose else step
        assert pose is not None
        return pose

    def move(sections: Sequence[SectionId], change: Pose) -> None:
        base.update({section: change @ base[section] for section in sections})

    onward = [(at, s) for at, s in enumerate(order) if s in ties and placements[s].onward]
    behind = {s for at, s in onward if ties[s][0] in order[at:]}  # as after reversing the series
    for at, section in sorted(onward, key=lambda each: -each[0] if each[1] in behind else each[0]):
        beyond = order[: at + 1] if section in behind else order[at:]
        move(beyond, pose_of(section) @ base[section].inverse())
    held = {reference.section: reference.pose} if reference and reference.section in base else {}
    for section, pose in held.items():
        move(order, pose @ pose_of(section).inverse())
    return {section: pose_of(section) for section in order} | held
