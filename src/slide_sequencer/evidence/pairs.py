"""What is known about each section and each pair of sections."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from slide_sequencer.evidence.canvases import Canvas, Frame, read_canvas, remember, survey
from slide_sequencer.measures.pose import QUICK, Search, pose_free_likeness
from slide_sequencer.measures.similarity import MATCH, Description, compare, describe
from slide_sequencer.model import Array, Pose, Result, SectionId, Work

Pair = tuple[int, int]

#: The pose search runs on this many candidates for each section, which keeps it linear.
SHORTLIST = 48
#: A face is compared closely if the search finds it at least this share as good as the other.
PLAUSIBLE_FACE = 0.88
#: Poses within this many degrees and canvas pixels are bent to the same result.
SAME_POSE = 7
#: At most this many canvases are bent together, so that they stay in the processor's cache.
BATCH = 12


class Searchable(NamedTuple):
    """A canvas prepared for a pose search, as the fixed and as the moving section."""

    image: Array
    spectra: Array


class Evidence:
    """The measures of the placed sections of a result.

    Everything is measured on demand and kept in the series' memo by content, so a new instance
    for an edited result measures only what changed.

    Attributes
    ----------
    sections
        The readable sections, sorted by their pixels, so that no index depends on the input order.
    index
        The index of each section, by identity.
    unreadable
        The cause for each placed section that could not be read.
    """

    def __init__(
        self,
        result: Result,
        *,
        frames: Mapping[SectionId, Frame] | None = None,
        work: Work | None = None,
    ) -> None:
        self.result, self.work, self.memo = result, work or Work(), result.series.memo
        frames = frames or survey(result, self.work)
        placed = [frames[section] for section in result.arrangement.placed]
        self.unreadable = {f.view.section.id: f.survey.problem for f in placed if f.survey.problem}
        placed = [frame for frame in placed if not frame.survey.problem]
        canvases: list[Canvas] = remember(
            self.memo,
            [("canvas", frame.key) for frame in placed],
            lambda missing: self.work.map("Preparing", read_canvas, [placed[i] for i in missing]),
        )
        order = sorted(range(len(placed)), key=lambda i: canvases[i].digest)
        self.frames = [placed[i] for i in order]
        self.sections = [frame.view.section for frame in self.frames]
        self.index = {section.id: i for i, section in enumerate(self.sections)}
        self.digests = [canvases[i].digest for i in order]
        self._canvases = [canvases[i] for i in order]

    @cached_property
    def canvases(self) -> Array:
        """``(N, SIDE, SIDE)``: tissue bright, centred, and at one scale for the series."""
        return np.array([canvas.image for canvas in self._canvases])

    @cached_property
    def valid(self) -> Array:
        """``(N, SIDE, SIDE)``: 1 where a canvas shows its section's image, 0 elsewhere."""
        return np.array([canvas.weight for canvas in self._canvases])

    def each(
        self,
        step: str,
        measure: Callable[[Canvas], Any],
        among: Iterable[int] | None = None,
        variant: Hashable = None,
    ) -> dict[int, Any]:
        """Return a measure of each canvas, which is kept under the step's name and variant."""
        indices = list(range(len(self.sections)) if among is None else among)
        values = remember(
            self.memo,
            [(step, variant, self.digests[i]) for i in indices],
            lambda new: self.work.map(step, measure, [self._canvases[indices[i]] for i in new]),
        )
        return dict(zip(indices, values, strict=True))

    @cached_property
    def coarse(self) -> Array:
        """``(N, N)`` correlations from the pose search; -inf for pairs off the shortlist."""
        # After sections were set aside, a part of the last matrix serves.
        index, coarse = self.memo.get("coarse", ({}, None))
        rows = [index.get(digest, -1) for digest in self.digests]
        if -1 not in rows and len(set(rows)) == len(rows):
            return coarse[np.ix_(rows, rows)]
        coarse = self._shortlist()
        self.memo["coarse"] = {digest: i for i, digest in enumerate(self.digests)}, coarse
        return coarse

    def _shortlist(self) -> Array:
        n = len(self.sections)
        wanted = np.ones((n, n), bool)
        if n > SHORTLIST + 1:
            prepared = self._searchable(QUICK, range(n)).values()
            images = np.array([each.image for each in prepared])
            [likeness] = self.work.map("Sifting", pose_free_likeness, [images])
            wanted = likeness >= np.partition(likeness, n - SHORTLIST)[:, n - SHORTLIST, None]
        pairs = np.argwhere(np.triu(wanted | wanted.T, 1))
        found = self._search(QUICK, [(i, j) for i, j in pairs.tolist()])
        coarse = np.full((n, n), -np.inf, "f4")
        coarse[tuple(pairs.T)] = np.reshape(found, (-1, 2, 4))[..., 0].max(axis=1)
        return np.maximum(coarse, coarse.T)

    def poses(self, pairs: Iterable[Pair]) -> list[Pose]:
        """For each ``(i, j)``, the searched pose that lays canvas j on canvas i."""
        pairs = list(pairs)
        poses = []
        for (i, j), found in zip(
            pairs, self._search(QUICK, list(map(_sorted, pairs))), strict=True
        ):
            pose = _pose(found, int(found[:, 0].argmax()))
            poses.append(pose if i < j else pose.inverse())
        return poses

    def compare(
        self, pairs: Iterable[Pair], *, searches: Sequence[Search] = (QUICK,), both: bool = False
    ) -> int:
        """Compare pairs closely, starting from each different pose that the searches find.

        Only the plausible faces are compared, unless `both` is set. Returns how many comparisons
        were new. `matches` has the results.
        """
        known = self.memo.setdefault("matches", {})
        settled = self.memo.setdefault(("settled", *searches, both), set())
        keys = {
            (i, j): (self.digests[i], self.digests[j]) for i, j in map(_sorted, pairs) if i != j
        }
        new = sorted(pair for pair, key in keys.items() if key not in settled)
        jobs = defaultdict(list)
        for (i, j), *found in zip(new, *(self._search(s, new) for s in searches), strict=True):
            tried = [pose for pose, _ in known.get(keys[i, j], ())]
            for pose in _starts(found, both):
                if not any(_near(pose, other) for other in tried):
                    tried.append(pose)
                    jobs[i].append((j, pose))
        batches = [
            (i, row[at : at + BATCH]) for i, row in jobs.items() for at in range(0, len(row), BATCH)
        ]
        involved = sorted({*jobs, *(j for _, batch in batches for j, _ in batch)})
        described = self.describe(involved)
        results = self.work.map(
            "Comparing",
            compare,
            [described[i] for i, _ in batches],
            [[described[j] for j, _ in batch] for _, batch in batches],
            [[pose for _, pose in batch] for _, batch in batches],
        )
        for (i, batch), matches in zip(batches, results, strict=True):
            for (j, pose), match in zip(batch, matches, strict=True):
                known[keys[i, j]] = (*known.get(keys[i, j], ()), (pose, match.tobytes()))
        settled.update(keys.values())
        return sum(map(len, results))

    def describe(self, among: Iterable[int]) -> dict[int, Description]:
        """Return what close comparisons work on."""
        return self.each("Describing", _describe, among)

    def matches(self) -> tuple[Array, Array]:
        """Return every close comparison made so far among these sections.

        Returns
        -------
        pairs : (M, 3) int array
            The fixed section, the moving section, and 1 if that was mirrored.
        matches : (M,) array of `MATCH`
        """
        indices = defaultdict(list)
        for i, digest in enumerate(self.digests):
            indices[digest].append(i)
        rows = [
            ((i, j, pose.mirrored), match)
            for (fixed, moving), tried in list(self.memo.get("matches", {}).items())
            for i in indices.get(fixed, ())
            for j in indices.get(moving, ())
            if i < j
            for pose, match in tried
        ]
        pairs = np.array([pair for pair, _ in rows], int).reshape(-1, 3)
        return pairs, np.frombuffer(b"".join(match for _, match in rows), MATCH)

    def _searchable(self, search: Search, among: Iterable[int]) -> dict[int, Searchable]:
        return self.each("Preparing the search", partial(_searchable, search), among, search)

    def _search(self, search: Search, pairs: list[Pair]) -> list[Array]:
        """Return `Search.poses` for each ``(i, j)`` with ``i < j``."""

        def compute(missing: list[int]) -> list[Array]:
            partners = defaultdict(list)
            for i, j in (pairs[at] for at in missing):
                partners[i].append(j)
            prepared = self._searchable(search, {i for at in missing for i in pairs[at]})
            rows = self.work.map(
                "Searching poses",
                search.poses,
                [prepared[i].image for i in partners],
                [np.array([prepared[j].spectra for j in others]) for others in partners.values()],
            )
            found = dict(zip(partners, map(iter, rows), strict=True))
            return [next(found[pairs[at][0]]) for at in missing]

        keys = [(self.digests[i], self.digests[j]) for i, j in pairs]
        return remember(self.memo.setdefault(search, {}), keys, compute)


def _sorted(pair: Pair) -> Pair:
    return (pair[0], pair[1]) if pair[0] < pair[1] else (pair[1], pair[0])


def _starts(searched: Iterable[Array], both: bool) -> Iterator[Pose]:
    """Yield the plausible poses among the results of searches on one pair."""
    for found in searched:
        scores = found[:, 0].tolist()
        for face, score in enumerate(scores):
            if both or score == max(scores) or score >= PLAUSIBLE_FACE * max(scores):
                yield _pose(found, face)


def _near(a: Pose, b: Pose) -> bool:
    turn = abs((a.angle - b.angle + 180) % 360 - 180)
    shift = math.hypot(a.shift_y - b.shift_y, a.shift_x - b.shift_x)
    return a.mirrored == b.mirrored and max(turn, shift) < SAME_POSE


def _pose(found: Array, face: int) -> Pose:
    _, angle, down, across = found[face].tolist()
    return Pose(angle, bool(face), down, across)


def _describe(canvas: Canvas) -> Description:
    return describe(canvas.image, canvas.weight)


def _searchable(search: Search, canvas: Canvas) -> Searchable:
    image = search.image(canvas.image, canvas.weight)
    return Searchable(image, search.spectra(image)[0])
