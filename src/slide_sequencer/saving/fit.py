"""Warps and fit errors, as the project file holds them."""

import base64
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from slide_sequencer.model import Fit, Result, SectionId, Warp, join_of
from slide_sequencer.model.warp import STEP

#: No grid has nearly as many nodes.
MOST_NODES = 2**20


@dataclass(frozen=True)
class SavedWarp:
    """A `Warp`. Its offsets are in whole `STEP`, as differences along each row, in Base64."""

    box: tuple[float, float, float, float]
    shape: tuple[int, int]
    offsets: str

    @classmethod
    def of(cls, warp: Warp) -> "SavedWarp":
        steps = np.diff(np.rint(warp.offsets / STEP), axis=1, prepend=0).astype("<i4")
        by_byte = steps.view("u1").reshape(-1, 4).T  # The high bytes are nearly all alike.
        return cls(
            warp.box, warp.shape, base64.b64encode(zlib.compress(by_byte.tobytes(), 1)).decode()
        )

    @property
    def warp(self) -> Warp:
        """Raises `ValueError` or `zlib.error` if it is damaged."""
        (top, left, bottom, right), nodes = self.box, math.prod(self.shape)
        if min(self.shape) < 2 or nodes > MOST_NODES or top >= bottom or left >= right:
            raise ValueError("the grid is impossible")
        stream = zlib.decompressobj()
        data = stream.decompress(base64.b64decode(self.offsets), 8 * nodes + 1)
        if not stream.eof:
            raise ValueError("the offsets are cut short")
        steps = np.frombuffer(data, "u1").reshape(4, -1).T.copy().view("<i4")
        return Warp.from_offsets(self.box, steps.reshape(*self.shape, 2).cumsum(axis=1) * STEP)


@dataclass(frozen=True)
class SavedFit:
    """A `Fit` that holds for the saved work, with sections by their index."""

    warps: list[tuple[int, SavedWarp]]
    errors: list[tuple[int, int, float, float]]

    @classmethod
    def of(cls, fit: Fit, index: Mapping[SectionId, int]) -> "SavedFit":
        warps = [(index[section], SavedWarp.of(warp)) for section, warp in fit.warps.items()]
        ends = (sorted(index[section] for section in join) for join in fit.errors)
        return cls(warps, [(a, b, *e) for (a, b), e in zip(ends, fit.errors.values(), strict=True)])

    def into(self, result: Result, ids: Mapping[int, SectionId]) -> Result:
        """Return the opened result with this fit, if its sections and poses are as they were."""
        needed = {index for index, _ in self.warps}.union(*(each[:2] for each in self.errors))
        if not result.is_assessed or not needed <= ids.keys():
            return result
        warps = {ids[index]: saved.warp for index, saved in self.warps}
        errors = {join_of(ids[a], ids[b]): (rigid, left) for a, b, rigid, left in self.errors}
        return replace(result, fit=Fit(result.inputs, result.settings.stiffness, warps, errors))

    def is_whole(self) -> bool:
        try:
            return all(np.abs(saved.warp.offsets).max() < 10 for _, saved in self.warps)
        except (ValueError, zlib.error):
            return False
