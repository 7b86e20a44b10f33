"""Measure the flow between neighbours, and carry it to one grid for the whole stack."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slide_sequencer.alignment.fields import GRID, NODES, from_modes, moved, sample
from slide_sequencer.alignment.flow import FLOW, NEVER_SAME, Pair, measure_flows
from slide_sequencer.alignment.mounting import Links
from slide_sequencer.alignment.pyramid import cell_size
from slide_sequencer.matching.framing import Frame
from slide_sequencer.matching.store import Table, digest
from slide_sequencer.model import Array, Pose, Result, Transform, Work

#: A pair's start is rounded to this many degrees, cells and shares of its scale, so that an edit
#: elsewhere in the series leaves it as it is.
START_ANGLE, START_SHIFT, START_SCALE = 1.0, 0.25, 0.02
#: This many pairs are measured in one call, which reads each of their sections once.
RUN = 6
#: A section is bridged if neither neighbour is more alike than this, over what is usual,
WEAK = 0.8
#: which is the median of the joins within this many places.
AROUND = 8
#: No likeness below this is usual: unrelated sections reach half of it.
LEAST_LIKENESS = 0.15

FLOWS = Table("flow", FLOW)


class Layout:
    """Where the grids of some sections lie on that of their stack.

    Attributes
    ----------
    maps : (N, 3, 3) array
        From each section's grid to the stack's.
    cell
        The side of the stack's cells, in stack pixels.
    """

    def __init__(self, result: Result, frames: Sequence[Frame]) -> None:
        self.frames, self._result = frames, result
        self._places = {frame.view.section.id: at for at, frame in enumerate(frames)}
        self.stains = [result.stain(section) for section in self._places]
        upright, maps = result.arrangement.orientation.inverse(), []
        for frame in frames:
            section, cell = frame.view.section, cell_size(frame)
            pose = upright @ result.aligned_pose(section.id)
            transform = Transform.from_pose(section.shape, pose, result.series.scale(section))
            row, column = frame.centre - 0.5
            maps.append(transform.matrix @ [[cell, 0, row], [0, cell, column], [0, 0, 1]])
        self.maps = np.array(maps)
        cell = float(np.median(np.hypot(self.maps[:, 0, 0], self.maps[:, 1, 0])))
        # Rounded, so that an edit rarely moves the grid. It grows if the sections wander.
        self.maps[:, :2, 2] -= np.round(np.median(self.maps[:, :2, 2], axis=0) / cell) * cell
        wander = np.quantile(np.abs(self.maps[:, :2, 2]).max(axis=1), 0.9) / cell / GRID
        self.cell = cell * min(1 + int(8 * wander) / 4, 2)
        self.maps[:, :2] /= self.cell

    def pair(self, a: int, b: int) -> Pair:
        """Return the sections at two positions, as they lie on each other."""
        pose = Pose.from_matrix(np.linalg.solve(self.maps[b], self.maps[a]))
        steps = START_ANGLE, START_SHIFT, START_SHIFT, START_SCALE
        exact = pose.angle, pose.shift_y, pose.shift_x, np.log(pose.scale)
        angle, down, across, zoom = (
            round(x / step) * step for x, step in zip(exact, steps, strict=True)
        )
        start = Pose(angle % 360, pose.mirrored, down, across, float(np.exp(zoom))).matrix
        stiffness = self._result.settings.stiffness
        return Pair(self.frames[a], self.frames[b], start, self._marks(a, b), stiffness)

    def landmarks(self) -> tuple[Array, Array]:
        """Return the ``(K, 2)`` positions of each landmark's sections, and its places there."""
        marked = (each.sections for each in self._result.arrangement.landmarks)
        pairs = {tuple(sorted(self._places.get(s, -1) for s in pair)) for pair in marked}
        found = [
            ((a, b), (moved(self.maps[a], own), moved(self.maps[b], other)))
            for a, b in sorted(pairs)
            if 0 <= a < b
            for own, other in self._marks(a, b)
        ]
        ends, places = np.array(found, complex).reshape(-1, 2, 2).swapaxes(0, 1)
        return ends.real.astype(int), places

    def _marks(self, a: int, b: int) -> Array:
        frames = self.frames[a], self.frames[b]
        points = self._result.landmarks(*(frame.view.section.id for frame in frames))
        centred = points + 0.5 - [frame.centre for frame in frames]
        return centred @ (1, 1j) / [cell_size(frame) for frame in frames]


@dataclass(frozen=True)
class Flows:
    """The `FLOW` of each pair at `ends`, which are as in `Links`.

    Attributes
    ----------
    usual
        For each, the likeness of the joins around it.
    """

    layout: Layout
    ends: Array
    pairs: list[Pair]
    records: Array
    usual: Array

    def links(self, fields: Array) -> Links:
        """Return the flows on the stack's grid, given the distortions found so far."""
        shifts, both, alike = self._carried(fields, "both", "alike")
        alike = _odds(alike) / self.usual[:, None, None]
        for at, pair in enumerate(self.pairs):
            if len(pair.landmarks):  # The user vouches for these.
                alike[at] = np.maximum(alike[at], 1)
        return Links(self.ends, shifts, both, alike)

    def errors(self, fields: Array) -> Array:
        """Return the mean distance that these distortions leave at each join, or NaN, in cells."""
        joins = len(fields) - 1
        shifts, both, left = (x[:joins] for x in self._carried(fields, "both", "left"))
        distances = np.hypot(np.abs(shifts - np.diff(fields, axis=0)), left)
        area = both.sum(axis=(1, 2))
        return (both * distances).sum(axis=(1, 2)) / np.where(area > 1, area, np.nan)

    def _carried(self, fields: Array, *names: str) -> list[Array]:
        found, maps = [], self.layout.maps
        for (a, b), pair, record in zip(self.ends, self.pairs, self.records, strict=True):
            places = NODES + fields[a]
            own = moved(np.linalg.inv(maps[a]), places)
            down, across = from_modes(record["modes"].astype("f4"))
            there = moved(maps[b] @ pair.start, own + sample(down + 1j * across, own))
            values = (sample(record[name].astype("f4"), own, fade=True) for name in names)
            found.append((there - places, *values))
        return [np.array(column) for column in zip(*found, strict=True)]


def link(layout: Layout, work: Work) -> Flows:
    """Measure each join, and bridge each section that is unlike both its neighbours."""
    joins = np.arange(len(layout.frames) - 1)
    ends = joins[:, None] + [0, 1]
    pairs = [layout.pair(a, b) for a, b in ends]
    records = _measured(pairs, work)
    both, alike = (records[name].astype("f4") for name in ("both", "alike"))
    likeness = (both * _odds(alike)).sum(axis=(1, 2)) / (both.sum(axis=(1, 2)) + 1)
    # Two stains share less than one, and are no worse for it.
    mixed = np.array([a != b for a, b in pairwise(layout.stains)])
    around = (np.abs(joins - at) <= AROUND for at in joins)
    medians = [np.median(likeness[near & (mixed == mixed[at])]) for at, near in enumerate(around)]
    usual = np.maximum(medians, LEAST_LIKENESS).astype("f4")
    weak = likeness < WEAK * usual
    bridged = np.flatnonzero(weak[:-1] & weak[1:])
    bridges = [layout.pair(a, a + 2) for a in bridged.tolist()]
    return Flows(
        layout,
        np.r_[ends, bridged[:, None] + [0, 2]],
        pairs + bridges,
        np.concatenate([records, _measured(bridges, work)]),
        np.r_[usual, usual[bridged]],
    )


def _odds(alike: Array) -> Array:
    """Return the likeness, which unlike a correlation still tells good neighbours from the best."""
    return alike / (1 + NEVER_SAME - alike)


def _measured(pairs: list[Pair], work: Work) -> Array:
    def measure(missing: list[int]) -> Array:
        runs = [[pairs[k] for k in missing[at : at + RUN]] for at in range(0, len(missing), RUN)]
        return np.concatenate(work.map("Aligning", measure_flows, runs))

    keys = [
        digest(a.key, b.key, start.tobytes(), marks.tobytes(), float(stiffness))
        for a, b, start, marks, stiffness in pairs
    ]
    return FLOWS.get(keys, measure)
