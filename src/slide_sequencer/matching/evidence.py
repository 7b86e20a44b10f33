"""The measures of a series' sections and pairs, made on demand."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any
from weakref import WeakValueDictionary

import cv2
import numpy as np

from slide_sequencer.matching.canvas import SIDE, blur, resize, stained, warp
from slide_sequencer.matching.comparing import compare, compare_as_mounted, compare_pieces, search
from slide_sequencer.matching.description import describe
from slide_sequencer.matching.framing import Frame, read_canvas
from slide_sequencer.matching.pose_search import power_spectrum
from slide_sequencer.matching.similarity import COMPARISON, measure
from slide_sequencer.matching.store import Table, digest
from slide_sequencer.model import Array, Pose, Work

#: What does not depend on a section's pose. The first three are natural logarithms: of the stained
#: area, of its spread along the long axis, and of fine detail over coarse detail.
TRAITS = Table(
    "traits",
    np.dtype(
        [
            ("size", "f4"),
            ("length", "f4"),
            ("grain", "f4"),
            ("pieces", "u1"),
            ("spectrum", "f4", (16, 11)),
        ]
    ),
)
SEARCHES = Table("search", np.dtype([("found", "f4", (3, 4))]))
COMPARISONS, PIECEWISE = Table("comparison", COMPARISON), Table("pieces", COMPARISON)
UPRIGHT_COMPARISONS, GUIDED = Table("upright", COMPARISON), Table("guided", COMPARISON)
POSED_PARTNERS = 3
POSED = Table("posed", np.dtype([("partners", "i4", POSED_PARTNERS)]))


class Prepared:
    """A section's description and traits, shared by all `Evidence` that is alive."""

    def __init__(self, frame: Frame) -> None:
        canvas, weight = read_canvas(frame)
        self.description = describe(canvas, weight)
        image = resize(canvas * weight, SIDE // 2)
        moments = cv2.moments(stained(image))
        area = moments["m00"] + 1
        spread = [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
        length = (np.linalg.eigvalsh(spread)[1] / area + 1) ** 0.5
        fine, coarse = (cv2.norm(blur(image, s), blur(image, 2 * s)) + 1e-6 for s in (0.6, 2.4))
        logs = np.log([area, length, fine / coarse])
        self.traits = (
            *logs,
            self.description.pieces.max(),
            power_spectrum(self.description.search[0]),
        )


_prepared: WeakValueDictionary[bytes, Prepared] = WeakValueDictionary()


class Evidence:
    """Framed sections, and the way to their measures.

    A pair is a row ``(i, j)`` of indices into `sections`, in which section ``j`` is
    laid on section ``i``. Its measures depend on those two canvases alone.

    Attributes
    ----------
    frames, sections
        Sorted by their pixels, so that no index depends on the input order.
    index
        The index of each section, by identity.
    apart
        Whether loose pieces are compared one by one.
    """

    def __init__(self, frames: Sequence[Frame], *, apart: bool = False) -> None:
        self.apart = apart
        self.frames = sorted(
            frames, key=lambda f: (f.survey["digest"].tobytes(), f.view.section.id)
        )
        self.sections = [frame.view.section for frame in self.frames]
        self.index = {section.id: i for i, section in enumerate(self.sections)}
        self._held = {i: p for i, f in enumerate(self.frames) if (p := _prepared.get(f.key))}

    def __len__(self) -> int:
        return len(self.frames)

    @cached_property
    def surveys(self) -> Array:
        """The record of `SURVEYS` of each section."""
        return np.array([frame.survey for frame in self.frames])

    def traits(self, work: Work) -> Array:
        """Return the record of `TRAITS` of each section."""
        return TRAITS.get(
            [frame.key for frame in self.frames],
            lambda missing: np.array(
                [p.traits for p in self._prepare(missing, work)], TRAITS.dtype
            ),
        )

    def search(self, pairs: Array, work: Work) -> Array:
        """Return `search_poses` for ``(M, 2)`` pairs, as ``(M, 3, 4)``."""

        def measure(missing: list[int]) -> Array:
            found = self._map("Searching poses", search, 128, pairs[missing], work)
            return np.frombuffer(found.tobytes(), SEARCHES.dtype)

        return SEARCHES.get(self._keys(pairs), measure)["found"]

    def compare(self, pairs: Array, work: Work) -> Array:
        """Return the `COMPARISON` of each of ``(M, 2)`` pairs."""

        def measure(missing: list[int]) -> Array:
            searched = self.search(pairs[missing], work)
            return self._map(
                "Comparing",
                compare_pieces if self.apart else compare,
                16,
                pairs[missing],
                work,
                searched,
            )

        return (PIECEWISE if self.apart else COMPARISONS).get(self._keys(pairs), measure)

    def compare_as_mounted(self, pairs: Array, work: Work) -> Array:
        """Return the `COMPARISON` of each of ``(M, 2)`` pairs with neither section turned."""
        return UPRIGHT_COMPARISONS.get(
            self._keys(pairs),
            lambda missing: self._map("Comparing", compare_as_mounted, 8, pairs[missing], work),
        )

    def compare_from(self, pairs: Array, starts: Array, work: Work) -> Array:
        """Return the `COMPARISON` of each of ``(M, 2)`` pairs from `starts`; see `measure`."""
        return GUIDED.get(
            [key + start.tobytes() for key, start in zip(self._keys(pairs), starts, strict=True)],
            lambda at: self._map("Comparing", measure, 16, pairs[at], work, starts[at]),
        )

    def likest_when_posed(self, poses: Sequence[Pose], work: Work) -> Array:
        """Return ``(N, POSED_PARTNERS)``: the sections whose detail is likest in one frame.

        Among thousands of lookalikes, only fine detail tells neighbours, and this is quick enough
        for all pairs.
        """

        def measure(missing: list[int]) -> Array:
            images = [each.description.medium for each in self._prepare(range(len(self)), work)]
            rows = np.array(work.map("Posing", _posed, images, poses))
            some = np.array_split(missing, 1 + len(missing) * len(self) // 5_000_000)
            found = work.map("Sifting", partial(_likest, rows), some)
            return np.frombuffer(np.concatenate(found).tobytes(), POSED.dtype)

        whole = digest(
            *(frame.key for frame in self.frames), np.round([p.matrix for p in poses], 1).tobytes()
        )
        return POSED.get([digest(whole, i) for i in range(len(self))], measure)["partners"]

    def _keys(self, pairs: Array) -> list[bytes]:
        keys = [frame.key for frame in self.frames]
        return [keys[i] + keys[j] for i, j in pairs.tolist()]

    def _prepare(self, indices: Sequence[int], work: Work) -> list[Prepared]:
        missing = [i for i in indices if i not in self._held]
        frames = [self.frames[i] for i in missing]
        for i, prepared in zip(missing, work.map("Preparing", Prepared, frames), strict=True):
            self._held[i] = _prepared[self.frames[i].key] = prepared
        return [self._held[i] for i in indices]

    def _map(
        self,
        step: str,
        function: Callable[..., Array],
        size: int,
        pairs: Array,
        work: Work,
        *rows: Array,
    ) -> Array:
        """Call a function on the descriptions of `size` pairs at a time, and join the results."""
        self._prepare(sorted(set(pairs.ravel().tolist())), work)
        columns: list[Any] = [
            *([self._held[i].description for i in side] for side in pairs.T.tolist()),
            *rows,
        ]
        parts = (
            [column[at : at + size] for at in range(0, len(pairs), size)] for column in columns
        )
        return np.concatenate(work.map(step, function, *parts))


def _posed(image: Array, pose: Pose) -> Array:
    row = resize(warp(image.astype("f4"), pose), SIDE // 3).ravel()
    return row / (np.linalg.norm(row) + np.float32(1e-9))


def _likest(rows: Array, some: Array) -> Array:
    correlations = rows[some] @ rows.T
    correlations[np.arange(len(some)), some] = -1
    return np.argpartition(-correlations, POSED_PARTNERS)[:, :POSED_PARTNERS].astype("i4")
