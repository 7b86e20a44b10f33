"""Tell what mounting did to each section from what the anatomy does along the series.

The displacement across a join is the difference between the distortions of its two sections, plus
the anatomy's own motion, plus noise. Distortion is independent from one section to the next, while
the motion changes slowly. That tells how large each is in a series, and then which distortions are
the likeliest: a Wiener filter along the series, for each scale of bend. Like transformation
diffusion [1]_, it does not press all sections towards one shape.

References
----------
.. [1] R. Casero et al., "Transformation diffusion reconstruction of three-dimensional histology
       volumes from two-dimensional image stacks", Medical Image Analysis 38, 2017.
       :DOI:`10.1016/j.media.2017.03.004`
"""

from typing import NamedTuple

import numpy as np

from slide_sequencer.alignment.banded import solve_banded
from slide_sequencer.alignment.fields import NODES, WAVES, from_modes, smooth, to_modes
from slide_sequencer.model import Array

#: The correlation of the anatomy's motion from one join to the next.
STEADY = 0.85
#: The usual variances of distortion, motion and noise, as shares of that of the displacements,
#: and the number of joins that this guess is worth.
USUAL, USUAL_JOINS = (0.5, 0.002, 0.002), 8
#: Noise that fits the spectrum is mostly real distortion, with long tails. This share is counted.
NOISE = 0.1
#: Bends are filtered in bands that end at these half waves across the grid. For each, trust is
#: averaged over this many cells.
BANDS = (5, 4.0), (np.inf, 2.0)
#: A link whose sections are this much as alike as usual tells as much as knowing no distortion.
#: Its weight goes with this power of their likeness.
HALF_TRUST, TRUST_POWER = 0.45, 6
#: Likeness varies more within a link than between links, so there it counts this many times.
LOCAL = 2
#: A variance that holds a section in place, in squared cells.
HELD = 1e-9
#: About this many displacements are filtered at once, each in about 150 bytes.
MOST_VALUES = 2**20


class Links(NamedTuple):
    """What was measured between sections, on one grid for the whole stack.

    Attributes
    ----------
    ends : (L, 2) int array
        The positions of the two sections, ascending and at most two apart. The joins come first,
        all of them and in order.
    shifts : (L, GRID, GRID) complex array
        From the tissue in the first to the same tissue in the second.
    both, alike : (L, GRID, GRID) arrays
        As in `FLOW`; `alike` is over what is usual for the series.
    """

    ends: Array
    shifts: Array
    both: Array
    alike: Array


def distortions(links: Links, stiffness: float, held: Array) -> Array:
    """Return ``(N, GRID, GRID)``: from each node to the point of each section that belongs there.

    Parameters
    ----------
    stiffness
        Above 1, distortions are taken to be this many times smaller than they seem. Below, they
        are taken to be larger, but only by its root, since that soon warps anatomy away.
    held : (N, 3) bool array
        Whether the user has fixed each section's shift and turn, its scale, and all the rest.
    """
    ends, shifts, both, alike = links
    trust = (both * alike).sum(axis=(1, 2)) / (both.sum(axis=(1, 2)) + 1)
    tissue = both * np.minimum(alike, 1)
    doubt = _doubt(trust)
    softness = 1 / (stiffness * max(stiffness, 1))

    def filtered(values: Array, weights: Array, doubt: Array, held: Array) -> Array:
        joins = len(held) - 1
        variances = _variances(values[:joins], (weights / (1 + doubt))[:joins]) * (softness, 1, 1)
        count = min(1 + values.size // MOST_VALUES, values.shape[1])
        held = np.broadcast_to(held, (len(held), *values.shape[1:]))
        parts = zip(*(np.array_split(x, count, axis=1) for x in (values, doubt, held)), strict=True)
        return np.hstack([_filter(ends, variances, *part).astype(values.dtype) for part in parts])

    found = np.zeros((len(held), *NODES.shape), "c8")
    shapes, amounts = _affine(shifts, smooth(tissue.mean(axis=0), 2))
    for part, fixed in ((np.s_[:3], held[:, [0, 0, 0]]), (np.s_[3:], held[:, [1, 2, 2]])):
        # The neighbours come to a locked section, but not to one that was moved among them.
        cut = (fixed & ~held[:, 2:])[ends].max(axis=1)
        values = filtered(amounts[:, part], ~cut, doubt[:, None] + cut * _doubt(0), fixed)
        found += np.tensordot(values, shapes[part], 1)
    rest = shifts - np.tensordot(amounts, shapes, 1)
    for waves, reach in BANDS:
        band = from_modes(to_modes(rest) / (1 + (WAVES / waves) ** 4)).astype("c8")
        rest = rest - band
        # Where the sections share nothing, the flow only continues what is around.
        around = smooth(both * alike, reach) + 0.01 * trust[:, None, None]
        local = doubt[:, None, None] + _doubt(LOCAL * around / (smooth(both, reach) + 0.02))
        found += filtered(band, tissue, local, held[:, 2, None, None])
    return found


def _doubt(trust: Array | float) -> Array:
    """Return the variance of a link's error, over that of distortion and motion together."""
    return (HALF_TRUST / np.maximum(trust, 0.02)) ** TRUST_POWER


def _affine(shifts: Array, weight: Array) -> tuple[Array, Array]:
    """Return six fields (two shifts, a turn, a scale, two shears) and each link's amounts."""
    weight = weight.ravel() + 1e-6
    weight /= weight.sum()
    around = NODES.ravel() - weight @ NODES.ravel()
    around /= np.sqrt(weight @ np.abs(around) ** 2)
    ones = np.ones_like(around)
    shapes = np.array([ones, 1j * ones, 1j * around, around, around.conj(), 1j * around.conj()])
    weighed = shapes.conj() * weight
    overlaps, amounts = weighed @ shapes.T, weighed @ shifts.reshape(len(shifts), -1).T
    solved = np.linalg.solve(overlaps.real, amounts.real)
    return shapes.reshape(6, *NODES.shape), solved.T.astype("f4")


def _variances(values: Array, weights: Array) -> Array:
    """Return those of distortion, motion and noise that best explain the spectrum of the joins."""
    n, lags = len(values), np.arange(len(values))
    power = np.abs(np.fft.fft(values * np.sqrt(weights), axis=0)) ** 2
    power = power.reshape(n, -1).sum(axis=1, dtype=float) / (weights.sum() + 1e-9) + HELD
    covariances = np.array([2.0 * (lags == 0) - (lags == 1), STEADY**lags, lags == 0])
    spectra = 2 * np.fft.fft(covariances * (1 - lags / n)).real - covariances[:, :1]
    found = np.full(3, power.mean() / 4)
    for _ in range(50):  # towards the greatest Whittle likelihood
        expected = found @ spectra
        found *= (spectra @ (power / expected**2)) / (spectra @ (1 / expected))
    sure = n**2 / (n**2 + USUAL_JOINS**2)
    usual = np.multiply(USUAL, power.mean())
    found = np.maximum(found, usual * (0.02, 1, 1)) ** sure * usual ** (1 - sure)
    return found * (1, 1, NOISE)


def _filter(ends: Array, variances: Array, values: Array, doubt: Array, held: Array) -> Array:
    """Return the likeliest distortion of each section, for each column of `values` by itself."""
    distortion, motion, noise = variances
    joins, lags = len(held) - 1, ends[:, 1] - ends[:, 0]
    # The unknowns are each section's distortion and each join's motion, in turn.
    bands = np.zeros((2 * joins + 1, 2 * lags.max() + 1, *values.shape[1:]))
    forces = np.zeros((2 * joins + 1, *values.shape[1:]), np.result_type(values, float))
    pull = 1 / (motion * (1 - STEADY**2))
    bands[::2, 0], bands[1::2, 0] = 1 / np.where(held, HELD, distortion), 1 / motion
    bands[1:-2:2, 0] += pull * STEADY**2
    bands[3::2, 0] += pull * STEADY**2
    bands[1:-2:2, 2] = -pull * STEADY
    errors = noise + (distortion + motion) * doubt
    errors[joins:] += noise / NOISE + motion
    for lag in np.unique(lags).tolist():
        rows, weight = 2 * ends[lags == lag, 0], 1 / errors[lags == lag]
        terms = [(0, -1), *((i, 1) for i in range(1, 2 * lag, 2)), (2 * lag, 1)]
        for k, (i, sign) in enumerate(terms):
            forces[rows + i] += sign * weight * values[lags == lag]
            for j, other in terms[k:]:
                bands[rows + i, j - i] += sign * other * weight
    return solve_banded(bands, forces)[::2]
