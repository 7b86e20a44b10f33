"""How far each pixel stands out from the glass, and where tissue starts."""

import cv2
import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.tissue.background import find_padding
from slide_sequencer.tissue.morphology import blur, side_of

#: The glass is fitted on a grid of about this many points a side.
GLASS_GRID = 48
#: The pull towards an even glass, for the terms 1, x, y, xy, x² and y². The rim of an image says
#: little about curvature, which would otherwise run wild.
STIFFNESS = np.diag([1e-8, 1e-3, 1e-3, 1e-3, 1e-2, 1e-2])
#: Glass stays within this many of its standard deviations.
GLASS_DEVIATIONS = 3.0
#: Contrast below this share of the full range is rounding and compression noise.
LEAST_CONTRAST = 1.5 / 255
#: Tissue starts at this share of its median contrast.
EDGE_SHARE = 0.22
#: A `brightness_lean` beyond this settles whether the tissue is dark or bright.
CLEAR_LEAN = 0.5


def brightness_lean(difference: Array) -> float:
    """Return from -1 to 1 whether what differs from the glass is darker or brighter.

    The middle of the image counts most, since bars, shadows and slide edges lie at its rim.
    """
    rows, columns = (np.hanning(n + 2)[1:-1].astype(np.float32) for n in difference.shape)
    return float(rows @ difference @ columns / (rows @ np.abs(difference) @ columns + 1e-9))


def level_glass(
    grey: Array, *, dark: bool | None = None, usually_dark: bool = True
) -> tuple[Array, float]:
    """Subtract the glass, however unevenly it is lit.

    Parameters
    ----------
    grey : (M, N) float32 array
        As from `to_grey`.
    dark
        Whether tissue is darker than the glass; None leaves it to the image.
    usually_dark
        What to assume if the image leaves it unclear.

    Returns
    -------
    contrast : (M, N) float32 array
        Positive on tissue; about 0 on glass and on scanner padding.
    floor : float
        The contrast that glass does not reach.
    """
    padding, glass = find_padding(grey)
    contrast = np.where(padding, np.float32(0), grey - np.float32(glass))
    if dark is None:
        lean = brightness_lean(contrast)
        dark = lean < 0 if abs(lean) > CLEAR_LEAN else usually_dark
    if dark:
        contrast = -contrast
    step = max(1, round(side_of(grey) / GLASS_GRID))
    outside = padding[::step, ::step].astype(np.uint8)
    band = cv2.dilate(outside, None, iterations=2, borderValue=1) > outside
    rows, columns = (np.linspace(-1, 1, n, dtype=np.float32) for n in grey.shape)
    y, x = (at[band] for at in np.meshgrid(rows[::step], columns[::step], indexing="ij"))
    terms = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], axis=1)
    values = rest = blur(contrast, step / 4)[::step, ::step][band]
    if not values.size:
        return contrast, LEAST_CONTRAST
    for _ in range(5):
        deviation = 1.48 * float(np.median(np.abs(rest)))
        on_glass = np.abs(rest) <= 2.5 * deviation + 1e-3
        known = terms[on_glass]
        fit = np.linalg.solve(known.T @ known + len(known) * STIFFNESS, values[on_glass] @ known)
        rest = values - terms @ fit
    c, bx, by, xy, xx, yy = fit.astype(np.float32)
    y, x = rows[:, None], columns
    contrast -= (c + bx * x + xx * x * x) + (by * y + yy * y * y) + xy * y * x
    contrast[padding] = 0
    return contrast, max(GLASS_DEVIATIONS * deviation, LEAST_CONTRAST)


def edge_level(contrast: Array, floor: float) -> float:
    """Return the contrast at which tissue starts.

    The level climbs from the glass and stops at the first one that is `EDGE_SHARE` of the median
    above it. Otsu's method would instead part the strong stain from the pale.
    """
    values = np.sort(contrast[::2, ::2], axis=None)
    level = floor
    for _ in range(5):
        above = values[np.searchsorted(values, level) :]
        if above.size:
            level = max(floor, EDGE_SHARE * float(above[above.size // 2]))
    return level
