"""What is known about each pair of sections."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from slide_sequencer.evidence.canvases import Canvas, read_canvas, remember, survey
from slide_sequencer.measures.pose import ring_spectra, search_image, search_poses
from slide_sequencer.model import Array, Pose, Result, Work


class Evidence:
    """The measures of the placed sections of a result."""

    def __init__(self, result: Result, *, work: Work | None = None) -> None:
        self.result, self.work = result, work or Work()
        every = survey(result, self.work)
        frames = [every[s] for s in result.arrangement.placed]
        self.unreadable = {f.view.section.id: f.survey.problem for f in frames if f.survey.problem}
        frames = [f for f in frames if not f.survey.problem]
        canvases: list[Canvas] = remember(
            result.series.memo,
            [("canvas", f.view.key, f.span, f.dark) for f in frames],
            lambda missing: self.work.map("Preparing", read_canvas, [frames[i] for i in missing]),
        )
        order = sorted(range(len(frames)), key=lambda i: canvases[i].digest)
        self.frames = [frames[i] for i in order]
        self._canvases = [canvases[i] for i in order]
        self.sections = [f.view.section for f in self.frames]
        self.index = {section.id: i for i, section in enumerate(self.sections)}

    @cached_property
    def canvases(self) -> Array:
        return np.array([c.image for c in self._canvases])

    @cached_property
    def valid(self) -> Array:
        return np.array([c.weight for c in self._canvases])

    @cached_property
    def _found(self) -> Array:
        def compute(_: list[int]) -> list[Array]:
            images = [search_image(c.image, c.weight) for c in self._canvases]
            spectra = np.array([ring_spectra(image)[0] for image in images])
            n = len(images)
            found = np.full((n, n, 2, 4), -np.inf, "f4")
            rest = [spectra[i + 1 :] for i in range(n - 1)]
            for i, row in enumerate(self.work.map("Searching", search_poses, images[:-1], rest)):
                found[i, i + 1 :] = row
            return [found]

        key = ("found", *(c.digest for c in self._canvases))
        return remember(self.result.series.memo, [key], compute)[0]

    @cached_property
    def coarse(self) -> Array:
        best = self._found[..., 0].max(axis=2)
        return np.maximum(best, best.T)

    def poses(self, pairs: Iterable[tuple[int, int]]) -> list[Pose]:
        poses = []
        for i, j in pairs:
            found = self._found[min(i, j), max(i, j)]
            face = int(found[:, 0].argmax())
            _, angle, down, across = found[face].tolist()
            pose = Pose(angle, bool(face), down, across) if i != j else Pose()
            poses.append(pose if i < j else pose.inverse())
        return poses
