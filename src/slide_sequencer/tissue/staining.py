"""How strongly a section is stained, and how that changes along a series."""

from dataclasses import dataclass

import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.tissue.morphology import depth, side_of

#: The glass is measured between these distances from the tissue, as shares of the image's side.
GLASS_RING = 0.01, 0.06
#: This share of the weakest and of the strongest pixels is left out, so that a part that is
#: really stained more, or a fold, does not dim the rest.
TRIM = 0.1
#: No more than about this many pixels are measured.
SAMPLES = 8000
#: Staining is made at most this many times stronger or weaker.
MOST_GAIN = 4.0
#: The trend is smooth over at least this many sections, and this share of the series.
LEAST_WIDTH, LEAST_SHARE = 3, 0.02
#: A smoother trend is preferred unless it predicts the sections this many times worse.
SMOOTHER = 1.25


@dataclass(frozen=True)
class Tone:
    """A change of values that scales each channel's signal and moves its zero.

    Attributes
    ----------
    zero, new_zero, gain
        For each channel.
    absorbs
        Whether the signal is optical density, as in brightfield, and not brightness.
    """

    zero: tuple[float, ...]
    new_zero: tuple[float, ...]
    gain: tuple[float, ...]
    absorbs: bool

    def __call__(self, values: Array) -> Array:
        """Return ``(..., channels)`` values changed, as floats. Black stays black."""
        kind = np.result_type(values.dtype, np.float32)
        zero, new, gain = np.array([self.zero, self.new_zero, self.gain], kind)
        if self.absorbs:
            return new * np.maximum(values / zero, 0) ** gain
        return np.where(values == 0, 0, new + gain * (values - zero))


def glass_around(image: Array, tissue: Array) -> Array | None:
    """Return the median and the spread, as (2, C), of the glass around the tissue, if any."""
    away = depth(~tissue) / side_of(tissue)
    ring = _samples(image, (away > GLASS_RING[0]) & (away < GLASS_RING[1]))
    if not len(ring):
        return None
    low, middle, high = np.percentile(ring, [25, 50, 75], axis=0)
    return np.array([middle, high - low])


def strength(image: Array, tissue: Array, glass: Array, *, absorbs: bool) -> Array:
    """Return the trimmed mean of the tissue's signal in each channel.

    Parameters
    ----------
    image : (M, N, C) array
    tissue : (M, N) bool array
    glass : (2, C) array
        As from `glass_around`.
    absorbs
        Whether the signal is optical density, and not brightness above the glass.

    Returns
    -------
    (C,) array
        NaN where the tissue does not stand out from the glass.
    """
    values = np.sort(_samples(image, tissue), axis=0)
    if not len(values):
        return np.full(image.shape[2], np.nan)
    values = values[int(TRIM * len(values)) :][: max(1, int((1 - 2 * TRIM) * len(values)))]
    zero, spread = glass
    plain = (values.mean(axis=0) - zero) * (-1 if absorbs else 1)
    signal = -np.log(np.maximum(values / zero, 1e-2)).mean(axis=0) if absorbs else plain
    return np.where((plain > spread / 2) & (signal > 0), signal, np.nan)


def median_and_contrast(image: Array, tissue: Array) -> Array:
    """Return both for each channel, as (2, C), for tissue that has no glass to be compared to."""
    values = _samples(image, tissue if tissue.any() else ~tissue)
    low, middle, high = np.percentile(values, [100 * TRIM, 50, 100 * (1 - TRIM)], axis=0)
    return np.array([middle, np.where(high > low, high - low, np.nan)])


def gains(positions: Array, strengths: Array) -> Array:
    """Return the (N, C) factors that bring strengths to their `trend`; 1 for NaN."""
    factors = np.ones(strengths.shape)
    for factor, own in zip(factors.T, np.log(strengths).T, strict=True):
        if (known := np.isfinite(own)).any():
            factor[known] = np.exp(trend(positions[known], own[known]) - own[known])
    return factors.clip(1 / MOST_GAIN, MOST_GAIN)


def trend(positions: Array, values: Array) -> Array:
    """Return the smooth course of (N,) values along ascending positions.

    It is a local linear regression, which keeps a gradient up to both ends. Its width is chosen
    by leaving out one value at a time, so it follows the values closely only where they do not
    jump.

    References
    ----------
    Cleveland (1979), Robust locally weighted regression and smoothing scatterplots,
    doi:10.1080/01621459.1979.10481038
    """
    if len(values) < 4:
        return np.full(len(values), values.mean())
    steps = positions / np.median(np.diff(positions))
    least = max(LEAST_WIDTH, LEAST_SHARE * len(values))
    usual, _ = _local_lines(steps, values, least)
    reach = 3 * np.percentile(np.abs(values - usual), 75)
    values = values.clip(usual - reach, usual + reach)  # One failed section bends little.
    fits = [_local_lines(steps, values, least * factor) for factor in (1, 2, 4, 8)]
    best = min(error for _, error in fits)
    return next(fit for fit, error in reversed(fits) if error <= SMOOTHER * best)


def _local_lines(steps: Array, values: Array, width: float) -> tuple[Array, float]:
    """Return the fit at each step, and its mean squared error on values that are left out."""
    fit, own = np.empty((2, len(steps)))
    for some in np.array_split(np.arange(len(steps)), 1 + len(steps) ** 2 // 2**17):
        away = (steps - steps[some, None]) / width
        weights = np.exp(-0.5 * away**2) + 1e-9
        first, second = (weights * away).sum(axis=1), (weights * away**2).sum(axis=1)
        weights *= second[:, None] - away * first[:, None]
        weights /= weights.sum(axis=1, keepdims=True)
        fit[some], own[some] = weights @ values, weights[np.arange(len(some)), some]
    return fit, float(np.mean(((values - fit) / np.maximum(1 - own, 1e-3)) ** 2))


def _samples(image: Array, where: Array) -> Array:
    chosen = np.flatnonzero(where)
    return image.reshape(-1, image.shape[2])[chosen[:: len(chosen) // SAMPLES + 1]].astype(float)
