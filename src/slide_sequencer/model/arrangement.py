"""Everything that the user decides about a series."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from slide_sequencer.model.by_hand import Landmark, Placement, Reference
from slide_sequencer.model.mask import MaskEdit
from slide_sequencer.model.pose import Pose
from slide_sequencer.model.section import SectionId, Series

Join = frozenset[SectionId]


def join_of(a: SectionId, b: SectionId) -> Join:
    """Return the join of two sections, which has no direction."""
    return frozenset((a, b))


@dataclass(frozen=True)
class HandPose:
    """The face, and perhaps the angle, that the user gave a section. Alignment fits the rest."""

    mirrored: bool = False
    angle: float | None = None


@dataclass(frozen=True)
class Arrangement:
    """One state of the user's work. Each section is once in `order` or in `aside`.

    Attributes
    ----------
    order
        The stack; None is a gap for a section that is lost or set aside.
    aside
        The sections left out of the stack, with the reason.
    kept
        Sections that the user brought back, which no solver sets aside again.
    confirmed
        Joins that every solver keeps; always a subset of `joins`.
    first, last
        Sections pinned to the ends; always the ends of `placed`.
    hand_poses
        Poses set by hand, before `orientation`.
    orientation
        A turn or mirroring of all sections, applied last.
    masks
        Brush strokes on the tissue masks.
    stains
        The names of stains that the user gave, which overrule those that were found.
    gaps
        The index in `order` of the gap that keeps the place of a section set aside.
    placements
        Sections that were laid on their neighbours by hand, which shows only when aligned.
    landmarks
        Pairs of points that alignment brings together.
    reference
        The section that is locked.
    """

    order: tuple[SectionId | None, ...]
    aside: Mapping[SectionId, str] = field(default_factory=dict)
    kept: frozenset[SectionId] = frozenset()
    confirmed: frozenset[Join] = frozenset()
    first: SectionId | None = None
    last: SectionId | None = None
    hand_poses: Mapping[SectionId, HandPose] = field(default_factory=dict)
    orientation: Pose = field(default_factory=Pose)
    masks: Mapping[SectionId, MaskEdit] = field(default_factory=dict)
    stains: Mapping[SectionId, str] = field(default_factory=dict)
    gaps: Mapping[SectionId, int] = field(default_factory=dict)
    placements: Mapping[SectionId, Placement] = field(default_factory=dict)
    landmarks: tuple[Landmark, ...] = ()
    reference: Reference | None = None

    @classmethod
    def as_read(cls, series: Series) -> "Arrangement":
        """Return the input order, with unreadable sections set aside."""
        return cls(
            order=tuple(s.id for s in series.sections if not s.problem),
            aside={s.id: s.problem for s in series.sections if s.problem},
        )

    @cached_property
    def placed(self) -> tuple[SectionId, ...]:
        """The sections of the stack, in order and without gaps."""
        return tuple(section for section in self.order if section is not None)

    @cached_property
    def places(self) -> tuple[SectionId | None, ...]:
        """The `order`, with each section that is set aside in the gap that it left."""
        owners = {index: section for section, index in self.gaps.items() if section in self.aside}
        return tuple(entry or owners.get(index) for index, entry in enumerate(self.order))

    @cached_property
    def joins(self) -> tuple[Join, ...]:
        """The joins of `placed`, in order; a join reaches across gaps."""
        return tuple(join_of(a, b) for a, b in pairwise(self.placed))

    def is_locked(self, section: SectionId | None) -> bool:
        """Whether a section is the reference."""
        return self.reference is not None and self.reference.section == section

    def unaligned_pose(self, section: SectionId) -> Pose:
        """Return the user's own flips and turns of a section, with no alignment."""
        hand = self.hand_poses.get(section, HandPose())
        return self.orientation @ Pose(hand.angle or 0.0, hand.mirrored)
