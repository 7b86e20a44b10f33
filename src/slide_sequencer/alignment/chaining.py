"""Turn the poses of pairs into one pose for each section."""

import numpy as np

from slide_sequencer.alignment.banded import solve_banded
from slide_sequencer.alignment.faces import REACH
from slide_sequencer.model import Array

#: The error of a step that fits this well, in degrees or canvas pixels. It grows with the third
#: power as the fit falls, to about 5 where two sections have only their outline in common.
GOOD_FIT, GOOD_ERROR = 2.5, 0.3
#: A step or a section that is off by this many times its expected error has half its weight.
OUTLIER = 4
#: How far a section's middle strays from the axis of the specimen, in canvas pixels.
OFF_AXIS = 15
#: Sections that were mounted upright are taken to stray from it by at least this many degrees.
LEAST_TILT = 2


def earlier_positions(n: int) -> Array:
    """Return the position of the first, second... section before each, or 0 if there is none."""
    return np.maximum(np.arange(n)[:, None] - np.arange(1, REACH + 1), 0)


def chain(fits: Array, steps: Array, mirrored: Array, *, upright: bool) -> tuple[Array, Array]:
    """Find the poses that agree best with all steps at once.

    Errors then do not add up from join to join, and one damaged section bends nothing. Where steps
    are poor, and over long distances, sections keep near the axis and, if they were mounted
    `upright`, near that angle.

    Parameters
    ----------
    fits : (N, REACH) array
        How well each section fits on those before it; NaN if that is unknown.
    steps : (N, REACH, 3) array
        The angle, row shift and column shift with which it does.
    mirrored : (N,) bool array

    Returns
    -------
    angles : (N,) array
    shifts : (N,) complex array
        Rows are the real part, and columns the imaginary part.
    """
    earlier = earlier_positions(len(fits))
    face = np.where(mirrored, -1, 1)[earlier]
    weights = np.nan_to_num(np.maximum(fits / GOOD_FIT, 0.2) ** 3 / GOOD_ERROR) ** 2
    turns = face * steps[..., 0]
    # The best-fitting step into each section settles whole turns; the fit does the rest.
    angles = np.zeros(len(fits))
    for at, lag in enumerate(weights.argmax(axis=1)[1:], 1):
        angles[at] = angles[earlier[at, lag]] + turns[at, lag]
    angles = _wrapped(angles - _mean_angle(angles))
    apart = angles[:, None] - angles[earlier]
    turns = apart + _wrapped(turns - apart)
    tilt = max(LEAST_TILT, float(np.median(np.abs(turns[1:, 0])))) if upright else 1e4
    angles, weights = _robust_fit(angles, turns, weights, tilt)
    angles -= _mean_angle(angles)

    moves = (steps[..., 1] + 1j * face * steps[..., 2]) * np.exp(1j * np.radians(angles))[earlier]
    start = _least_squares(moves, weights, OFF_AXIS**-2)
    return angles, _robust_fit(start, moves, weights, OFF_AXIS)[0]


def _wrapped(angles: Array) -> Array:
    return (angles + 180) % 360 - 180


def _mean_angle(angles: Array) -> float:
    return float(np.angle(np.exp(1j * np.radians(angles)).sum(), deg=True))


def _robust_fit(values: Array, wanted: Array, weights: Array, spread: float) -> tuple[Array, Array]:
    """Improve values that lie within `spread` of 0; also return the weights left to outliers."""
    for _ in range(5):
        misses = np.abs(values[:, None] - values[earlier_positions(len(values))] - wanted)
        trust = weights / (1 + weights * (misses / OUTLIER) ** 2)
        values = _least_squares(wanted, trust, 1 / (spread**2 + np.abs(values / OUTLIER) ** 2))
    return values, trust


def _least_squares(wanted: Array, weights: Array, pull: Array | float) -> Array:
    """Return values, pulled towards 0, that differ from the earlier ones as wanted."""
    n, earlier = len(wanted), earlier_positions(len(wanted))
    bands = np.zeros((n, REACH + 1))
    for lag in range(1, REACH + 1):
        bands[:-lag, lag] = -weights[lag:, lag - 1]
    bands[:, 0] = weights.sum(axis=1) + np.bincount(earlier.ravel(), weights.ravel(), n) + pull
    forces = (weights * wanted).sum(axis=1)
    np.subtract.at(forces, earlier, weights * wanted)
    return solve_banded(bands, forces)
