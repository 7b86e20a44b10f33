"""What the user decides about tissue masks."""

import zlib
from dataclasses import dataclass
from typing import Literal

import numpy as np

from slide_sequencer.model.section import Array
from slide_sequencer.model.work import InputError


@dataclass(frozen=True)
class MaskSettings:
    """How tissue is told from glass, for the whole series.

    Attributes
    ----------
    polarity
        Whether tissue is darker or brighter than the glass, shows only by its outline (as in
        an embedding medium), or fills the image.
    threshold
        A factor on the threshold that each section finds for itself; lower keeps paler tissue.
    smoothing
        The blur before thresholding, in percent of the image's size.
    holes
        Which enclosed holes count as tissue.
    pieces
        Which pieces are kept; "main" drops dust and the edges of the slide.
    """

    polarity: Literal["auto", "dark", "bright", "outlined", "everywhere"] = "auto"
    threshold: float = 1.0
    smoothing: float = 0.5
    holes: Literal["none", "small", "all"] = "small"
    pieces: Literal["largest", "main", "all"] = "main"

    def __post_init__(self) -> None:
        if not (self.threshold > 0 and 0 <= self.smoothing <= 100):
            raise InputError("a mask needs a threshold above 0 and a smoothing from 0 to 100")


@dataclass(frozen=True)
class MaskEdit:
    """Brush strokes on one section, on a grid that spans its whole image at any resolution."""

    shape: tuple[int, int]
    packed: bytes

    @classmethod
    def from_strokes(cls, strokes: Array) -> "MaskEdit":
        """Pack an array that is 1 where tissue was added, -1 where erased, and 0 elsewhere."""
        rows, columns = strokes.shape
        return cls((rows, columns), zlib.compress(strokes.astype(np.int8).tobytes()))

    def strokes(self, shape: tuple[int, ...]) -> Array:
        """Return the strokes on a grid of `shape` over the same image."""
        stored = np.frombuffer(zlib.decompress(self.packed), np.int8).reshape(self.shape)
        rows, columns = (
            (2 * np.arange(new) + 1) * old // (2 * new)
            for new, old in zip(shape[:2], self.shape, strict=True)
        )
        return stored[np.ix_(rows, columns)]

    def erased_from(self, other: "MaskEdit | None") -> "MaskEdit":
        """Return another section's strokes with what is erased here erased there too."""
        strokes = other.strokes(other.shape) if other else np.zeros(self.shape, np.int8)
        return self.from_strokes(np.where(self.strokes(strokes.shape) < 0, -1, strokes))
