"""A few numbers that change slowly along a series and do not depend on a section's pose."""

from typing import NamedTuple

import cv2
import numpy as np

from slide_sequencer.measures.canvas import SIDE, blur, resize, stained
from slide_sequencer.model import Array


class Traits(NamedTuple):
    """Natural logarithms, so that differences are ratios.

    Attributes
    ----------
    size
        The stained area.
    length
        The spread along the long axis.
    grain
        Fine detail over coarse detail: high in cerebellum, low in plain cortex.
    """

    size: float
    length: float
    grain: float


def traits(canvas: Array, weight: Array) -> Traits:
    """Measure a canvas."""
    image = resize(canvas * weight, SIDE // 2)
    moments = cv2.moments(stained(image))
    area = moments["m00"] + 1
    spread = [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
    variance = np.linalg.eigvalsh(spread)[1] / area + 1
    fine, coarse = (np.linalg.norm(blur(image, s) - blur(image, 2 * s)) + 1e-6 for s in (0.6, 2.4))
    return Traits(*np.log([area, variance**0.5, fine / coarse]).tolist())
