"""Placements, landmarks and the reference, as the project file and the table hold them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from slide_sequencer.model import Arrangement, Landmark, Placement, Pose, Reference
from slide_sequencer.saving.bounds import is_plausible


@dataclass(frozen=True)
class ByHand:
    """Those fields of an `Arrangement`, in which sections may go by other names."""

    placements: Mapping[str, Placement] = field(default_factory=dict)
    landmarks: tuple[Landmark, ...] = ()
    reference: Reference | None = None

    def __bool__(self) -> bool:
        return bool(self.placements or self.landmarks or self.reference)

    @classmethod
    def of(cls, arrangement: Arrangement) -> "ByHand":
        return cls(arrangement.placements, arrangement.landmarks, arrangement.reference)

    def into(self, arrangement: Arrangement) -> Arrangement:
        """Return an arrangement with these in place of its own."""
        return replace(arrangement, **vars(self))

    def renamed(self, names: Mapping[str, str], zoom: float = 1) -> "ByHand":
        """Return what concerns the named sections, for a stack with `zoom` pixels for each one."""
        placements = {
            names[section]: replace(
                each, ties=tuple((names[tie], pose) for tie, pose in each.ties if tie in names)
            ).zoomed(zoom)
            for section, each in self.placements.items()
            if section in names
        }
        landmarks = tuple(
            replace(each, sections=(names[each.sections[0]], names[each.sections[1]]))
            for each in self.landmarks
            if names.keys() >= set(each.sections)
        )
        locked = self.reference
        if locked is None or locked.section not in names:
            return ByHand(placements, landmarks)
        reference = Reference(names[locked.section], locked.pose.zoomed(zoom))
        return ByHand(placements, landmarks, reference)

    def is_whole(self) -> bool:
        """Whether all values are in range."""
        poses: list[Pose] = [self.reference.pose] if self.reference else []
        for each in self.placements.values():
            poses += [each.pose, Pose(0, False, *each.pivot), *(pose for _, pose in each.ties)]
        return all(map(is_plausible, poses)) and all(
            0 <= share <= 1 for each in self.landmarks for point in each.points for share in point
        )
