"""A series with its arrangement and all that was found about it."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from slide_sequencer.model.arrangement import Arrangement, Join
from slide_sequencer.model.by_hand import honour
from slide_sequencer.model.drawing import Drawing
from slide_sequencer.model.looks import Look
from slide_sequencer.model.mask import MaskSettings
from slide_sequencer.model.pose import Pose
from slide_sequencer.model.section import Array, Section, SectionId, Series
from slide_sequencer.model.warp import Warp

#: The least and the greatest `Settings.stiffness`.
STIFFNESS_RANGE = 0.25, 4.0


@dataclass(frozen=True)
class Settings:
    """Choices that hold for the whole series.

    Attributes
    ----------
    channel
        The channel to order by, as its place in `Series.channels`; None uses all.
    thickness
        Micrometres per section.
    interval
        One section in this many was imaged.
    pixel_size
        Micrometres per stack pixel as entered by the user, which overrides the files.
    aligned
        Whether the stack is shown and exported aligned.
    elastic
        Whether an aligned stack is warped too.
    stiffness
        How much the tissue resists warping, as a factor on the usual, within `STIFFNESS_RANGE`.
    labels
        Whether the sections are label images, whose values are never mixed; None recognises them.
    name, looks
        What the user calls the series, and how each channel is shown, by its `look_keys`.
    """

    channel: int | None = None
    mask: MaskSettings = field(default_factory=MaskSettings)
    thickness: float | None = None
    interval: int = 1
    pixel_size: float | None = None
    aligned: bool = False
    labels: bool | None = None
    name: str | None = None
    looks: Mapping[str, Look] = field(default_factory=dict, hash=False)
    elastic: bool = False
    stiffness: float = 1.0

    @property
    def warped(self) -> bool:
        """Whether the stack is shown and exported with its warps."""
        return self.aligned and self.elastic

    def aligned_as(self, align: bool | None, elastic: bool | None) -> "Settings":
        """Return them as a caller asks: `elastic` implies `align`, which alone is rigid."""
        if align is None and elastic is None:
            return self
        aligned = bool(elastic or (self.aligned if align is None else align))
        return replace(self, aligned=aligned, elastic=bool(elastic))


@dataclass(frozen=True)
class JoinScore:
    """How far the images support a join.

    Attributes
    ----------
    confidence
        From 0 to 1.
    doubtful
        Whether the join deserves a look.
    hint
        Whether sections seem to be missing here, or the two seem to be the same section.
    """

    confidence: float
    doubtful: bool
    hint: Literal["", "gap", "duplicate"] = ""


@dataclass(frozen=True)
class Move:
    """A section that checking an order moved, with positions counted from 1."""

    section: SectionId
    before: int
    after: int
    reason: str


@dataclass(frozen=True)
class Run:
    """The record of a solver run.

    Attributes
    ----------
    notes
        The solver's statements to the user, such as that no order is supported.
    moves
        What a run with `from_current` changed.
    details
        The solver's own intermediate results, for plots; not saved.
    order
        The sections as the run left them, to score it after the user's corrections; not saved.
    """

    solver: str
    parameters: Mapping[str, Any]
    seed: int
    from_current: bool = False
    notes: tuple[str, ...] = ()
    moves: tuple[Move, ...] = ()
    details: Any = field(default=None, compare=False, repr=False)
    order: tuple[SectionId, ...] = field(default=(), compare=False, repr=False)


class Inputs(NamedTuple):
    """All that scores and poses depend on. The defaults are those of no result."""

    sections: tuple[Section, ...] = ()
    arrangement: Arrangement = Arrangement(())
    channel: int | None = None
    mask: MaskSettings = MaskSettings()


@dataclass(frozen=True)
class Fit:
    """What elastic alignment found.

    Attributes
    ----------
    inputs, stiffness
        What it was found for.
    warps
        By section; one that needs no warp is absent.
    errors
        By join, the mean distance in stack pixels between what its sections share: with the poses
        alone, and with the warps too. A join whose sections share nothing is absent.
    """

    inputs: Inputs = field(repr=False)
    stiffness: float
    warps: Mapping[SectionId, Warp]
    errors: Mapping[Join, tuple[float, float]]


@dataclass(frozen=True)
class Result:
    """All that is shown, saved and exported.

    An edit keeps the scores and poses, for the viewer to show until new ones come, but the result
    then `is_stale`. Whatever writes them assesses it again, or takes it `without_stale`.

    Attributes
    ----------
    scores
        By join; a join that has not been scored is absent.
    poses
        The aligned pose of each placed section, hand poses and orientation included;
        a section that has not been aligned is absent.
    unsure_faces
        Sections too symmetric to tell their face, which are left as they were scanned.
    stains
        The name of each section's stain as the images show it, such as "purple" or "bright green".
    run
        The last solver run.
    assessed_for
        What `scores`, `poses` and `unsure_faces` were found for. Left out, it is the `inputs` of
        the first result that has any.
    drawings
        The Points, Shapes and Labels that were drawn on the stack.
    fit
        The warps and fit errors, which hold if the result `is_fitted`.
    canvas
        The stack's height and width, where it must cover the same ground as another; not saved.
    """

    series: Series
    arrangement: Arrangement
    settings: Settings = field(default_factory=Settings)
    scores: Mapping[Join, JoinScore] = field(default_factory=dict)
    poses: Mapping[SectionId, Pose] = field(default_factory=dict)
    unsure_faces: frozenset[SectionId] = frozenset()
    stains: Mapping[SectionId, str] = field(default_factory=dict)
    run: Run | None = None
    assessed_for: Inputs | None = field(default=None, repr=False)
    drawings: tuple[Drawing, ...] = ()
    fit: Fit | None = field(default=None, repr=False)
    canvas: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.assessed_for is None and (self.scores or self.poses):
            object.__setattr__(self, "assessed_for", self.inputs)

    @classmethod
    def as_read(cls, series: Series) -> "Result":
        """Return the series in its input order, with nothing measured."""
        return cls(series, Arrangement.as_read(series))

    @property
    def name(self) -> str:
        """What the user calls the series."""
        return self.settings.name or self.series.name

    @property
    def inputs(self) -> Inputs:
        """All that scores and poses depend on, as it is now."""
        settings = self.settings
        return Inputs(self.series.sections, self.arrangement, settings.channel, settings.mask)

    @cached_property
    def is_stale(self) -> bool:
        """Whether the scores and poses were found for other `inputs`."""
        return self.assessed_for not in (None, self.inputs)

    @cached_property
    def is_assessed(self) -> bool:
        """Whether every join has a score and every section a pose, and none is stale."""
        arrangement = self.arrangement
        return (
            not self.is_stale
            and self.scores.keys() >= set(arrangement.joins)
            and self.poses.keys() >= set(arrangement.placed)
        )

    @property
    def is_fitted(self) -> bool:
        """Whether it is assessed, and `fit` was found for these `inputs` and this stiffness."""
        found = self.fit and (self.fit.inputs, self.fit.stiffness)
        return self.is_assessed and found == (self.inputs, self.settings.stiffness)

    def with_settings(self, **changes: Any) -> "Result":
        """Return the result with other `Settings`; None leaves one as it is."""
        given = {name: value for name, value in changes.items() if value is not None}
        return replace(self, settings=replace(self.settings, **given))

    def without_stale(self) -> "Result":
        """Return the result without those of its scores, poses and warps that are stale."""
        if self.is_stale:
            return replace(
                self, scores={}, poses={}, unsure_faces=frozenset(), assessed_for=None, fit=None
            )
        return replace(self, fit=None) if self.fit and not self.is_fitted else self

    def edited(self, arrangement: Arrangement) -> "Result":
        """Return the result with the outcome of one of the `edits`.

        What was flipped, turned or placed by hand shows at once, ahead of the next alignment.
        """
        old, new = self.arrangement, arrangement
        if not self.poses or all(
            getattr(old, name) == getattr(new, name)
            for name in ("orientation", "hand_poses", "placements", "reference")
        ):
            return replace(self, arrangement=new)
        back = old.orientation.inverse()
        poses = {s: back @ self.poses[s] for s in new.placed if s in self.poses}
        for section, hand in new.hand_poses.items() - old.hand_poses.items():
            if section in poses and section not in new.placements:
                # About the axis of the stack, where the tissue is.
                pose = Pose(mirrored=poses[section].mirrored != hand.mirrored) @ poses[section]
                poses[section] = Pose(0 if hand.angle is None else hand.angle - pose.angle) @ pose
        poses = honour(poses, new.placements, new.reference, {})
        shown = {section: new.orientation @ pose for section, pose in poses.items()}
        return replace(self, arrangement=new, poses={**self.poses, **shown})

    def landmarks(self, a: SectionId, b: SectionId) -> Array:
        """Return the ``(K, 2, 2)`` landmarks of two sections: row and column in `a`, then in `b`.

        They are in each section's own pixels, with whole numbers at the centres.
        """
        shares = [
            each.points if each.sections == (a, b) else each.points[::-1]
            for each in self.arrangement.landmarks
            if set(each.sections) == {a, b}
        ]
        shapes = [self.series.by_id[section].shape for section in (a, b)]
        return np.reshape(shares, (-1, 2, 2)) * shapes - 0.5

    @property
    def sections(self) -> list[Section]:
        """The sections of the stack, in order."""
        return [self.series.by_id[section] for section in self.arrangement.placed]

    @property
    def indices(self) -> list[int]:
        """The index in the input of each section of the stack, in order."""
        index = {section.id: index for index, section in enumerate(self.series.sections)}
        return [index[section] for section in self.arrangement.placed]

    @property
    def pixel_size(self) -> float | None:
        """Micrometres per stack pixel, if known."""
        return self.settings.pixel_size or self.series.pixel_size

    @property
    def spacing(self) -> float | None:
        """Micrometres between planes, if known."""
        thickness = self.settings.thickness or self.series.spacing
        return thickness * self.settings.interval if thickness else None

    @property
    def channel_name(self) -> str:
        """The name of the channel to order by; empty if all are used."""
        channel, channels = self.settings.channel, self.series.channels
        return channels[channel].name if channel is not None and channel < len(channels) else ""

    def is_doubtful(self, join: Join) -> bool:
        """Whether a join deserves a look: the images doubt it and the user has not confirmed it."""
        score = self.scores.get(join)
        return score is not None and score.doubtful and join not in self.arrangement.confirmed

    def duplicates(self, leaving: Collection[SectionId]) -> set[SectionId]:
        """Return those of the sections leaving the stack whose plane another one stands for."""
        copies: list[list[SectionId]] = []
        arrangement = self.arrangement
        for section, join in zip(arrangement.placed, (None, *arrangement.joins), strict=False):
            score = self.scores.get(join) if join else None
            if score is None or score.hint != "duplicate":
                copies.append([])
            copies[-1].append(section)
        gone = set(leaving)
        return {s for same in copies for s in same[gone.issuperset(same) :] if s in gone}

    def stain(self, section: SectionId) -> str:
        """Return the name of a section's stain: the user's, or else the one found, if any."""
        return self.arrangement.stains.get(section) or self.stains.get(section, "")

    @cached_property
    def stain_names(self) -> list[str]:
        """The names of the stains in the stack, the commonest first."""
        counts = Counter(filter(None, map(self.stain, self.arrangement.placed)))
        return [name for name, _ in counts.most_common()]

    def aligned_pose(self, section: SectionId) -> Pose:
        """Return the aligned pose of a section, or its unaligned pose until it has one."""
        return self.poses.get(section) or self.arrangement.unaligned_pose(section)

    @property
    def shown_warps(self) -> Mapping[SectionId, Warp]:
        """The warps with which the stack shows its sections."""
        return self.fit.warps if self.fit and self.settings.warped else {}

    def fit_error(self, join: Join) -> float | None:
        """Return how far apart the aligned sections of a join lie, if that is known.

        It is in micrometres if there is a `pixel_size`, or else in stack pixels. It counts the
        warps if they are shown.
        """
        errors = self.fit and self.fit.errors.get(join)
        return errors[self.settings.warped] * (self.pixel_size or 1) if errors else None

    def shown_pose(self, section: SectionId) -> Pose:
        """Return the pose in which the stack shows a section."""
        if self.settings.aligned:
            return self.aligned_pose(section)
        return self.arrangement.unaligned_pose(section)
