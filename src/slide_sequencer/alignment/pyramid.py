"""A section's detail at each scale, read only as finely as it is asked for."""

import cv2
import numpy as np

from slide_sequencer.alignment.fields import GRID
from slide_sequencer.matching.canvas import blur, quantile, resize
from slide_sequencer.matching.framing import LARGEST_READ, Frame, read_signal
from slide_sequencer.model import Array

#: The grid spans this many times a section's canvas, which cuts the largest sections.
MARGIN = 1.1
#: The pixels along a cell: at least this many at the finest level, and at most that many.
LEAST_CELL, MOST_CELL = 4, 32
#: A section is first read with up to this many, which most series never go beyond.
FIRST_CELL = 8
#: The sigmas of a level's band, in its pixels.
FINE, COARSE = 0.7, 1.9
#: Contrast below this share of a section's strong contrast is not raised.
CONTRAST_FLOOR = 0.2


def cell_size(frame: Frame) -> float:
    """Return the side of a cell of a section's grid, in the section's pixels."""
    return MARGIN * frame.span / GRID


class Pyramid:
    """The levels of one section on its grid, each named by its pixels along a cell.

    Attributes
    ----------
    finest
        The level that has about the source's own pixels, as far as that is allowed.
    """

    def __init__(self, frame: Frame) -> None:
        self.finest = int(np.clip(round(cell_size(frame)), LEAST_CELL, MOST_CELL))
        self._frame = frame
        self._levels: dict[int, Array] = {}
        self._canvas = self._valid = np.zeros((0, 0), "f4")

    def level(self, cell: int) -> Array:
        """Return a square band-pass image over its local contrast, about 1 where it has detail."""
        if cell not in self._levels:
            side = cell * GRID
            if len(self._canvas) < side:
                self._read(GRID * max(cell, min(self.finest, FIRST_CELL)))
            canvas, valid = resize(self._canvas, side), cv2.erode(resize(self._valid, side), None)
            detail = (blur(canvas, FINE) - blur(canvas, COARSE)) * valid
            small = max(GRID, side // 4)
            contrast = np.sqrt(blur(resize(detail * detail, small), 2 * COARSE * small / side))
            usual = np.vdot(contrast, contrast) / (contrast.sum() + 1e-9)
            floor = CONTRAST_FLOOR * max(quantile(contrast, 0.9), 0.7 * float(usual)) + 1e-5
            self._levels[cell] = detail / resize(contrast + floor, side)
        return self._levels[cell]

    def _read(self, side: int) -> None:
        frame, span = self._frame, GRID * cell_size(self._frame)
        size = np.ptp(frame.survey["window"], axis=0).max()
        signal, valid, window = read_signal(frame, min(LARGEST_READ, 1.25 * side * size / span))
        zoom = side / span * (window[1] - window[0]) / signal.shape
        shift = (window[0] - frame.centre) * side / span + (side - 1 + zoom) / 2
        matrix, square = np.array([[zoom[1], 0, shift[1]], [0, zoom[0], shift[0]]]), (side, side)
        self._canvas = cv2.warpAffine(
            signal, matrix, square, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
        )
        self._valid = cv2.warpAffine(valid, matrix, square)
