"""Values of a few pairs among many sections."""

from functools import cached_property
from typing import Any

import numpy as np

from slide_sequencer.model import Array


def unique_pairs(a: Any, b: Any) -> Array:
    """Return the pairs of two broadcast index arrays as sorted ``(M, 2)`` rows with ``i < j``."""
    keys = np.unique(pair_keys(*np.broadcast_arrays(a, b)))
    pairs = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
    return pairs[pairs[:, 0] < pairs[:, 1]]


def pair_keys(a: Any, b: Any) -> Array:
    """Return one integer for each pair, whichever way round, that sorts as the pairs do."""
    return np.minimum(a, b, dtype=np.int64) << 32 | np.maximum(a, b)


class PairValues:
    """A sparse symmetric matrix with no diagonal.

    Parameters
    ----------
    count
        The number of sections.
    pairs : (M, 2) int array
        As from `unique_pairs`.
    values : (M,) array
    default : (count,) array or float
        A pair that is not listed has the lower of its sections' defaults,
    offset : (count,) array or float
        and both of their offsets.
    """

    def __init__(
        self, count: int, pairs: Array, values: Array, default: Any = 0.0, offset: Any = 0.0
    ) -> None:
        self.count, self.pairs, self.values = count, pairs, values
        self.default, self.offset = np.broadcast_to(default, count), np.broadcast_to(offset, count)
        self._keys = np.append(pair_keys(*pairs.T), np.iinfo(np.int64).max)
        self._values = np.append(values, 0)

    def __call__(self, a: Any, b: Any) -> Array:
        """Return the value of each pair of two broadcast index arrays."""
        keys = pair_keys(a, b)
        at = np.searchsorted(self._keys, keys)
        default = np.minimum(self.default[a], self.default[b]) + self.offset[a] + self.offset[b]
        return np.where(self._keys[at] == keys, self._values[at], default)

    def where(self, kept: Any) -> "PairValues":
        """Return only the pairs that an ``(M,)`` mask keeps."""
        return PairValues(
            self.count, self.pairs[kept], self.values[kept], self.default, self.offset
        )

    def plus(self, of_pairs: Array, of_sections: Array) -> "PairValues":
        """Add ``(M,)`` values to the listed pairs, and those of its sections to every pair."""
        values = self.values + of_pairs + of_sections[self.pairs].sum(axis=1)
        return PairValues(self.count, self.pairs, values, self.default, self.offset + of_sections)

    def best(self, count: int) -> Array:
        """Return each section's best partners, best first, filled up with the section itself."""
        rows, partners, ranks = self._ranked
        table = np.repeat(np.arange(self.count)[:, None], count, axis=1)
        table[rows[ranks < count], ranks[ranks < count]] = partners[ranks < count]
        return table

    def highest(self) -> Array:
        """Return each section's value with its best partner."""
        return self(np.arange(self.count), self.best(1)[:, 0])

    def lowest(self) -> Array:
        """Return each section's lowest listed value; that of all for a section with none."""
        least = np.full(self.count, np.inf)
        np.minimum.at(least, self.pairs.ravel(), np.repeat(self.values, 2))
        return np.where(np.isinf(least), least.min(), least)

    @cached_property
    def _ranked(self) -> tuple[Array, Array, Array]:
        order = np.lexsort((-np.repeat(self.values, 2), self.pairs.ravel()))
        rows = self.pairs.ravel()[order]
        return (
            rows,
            self.pairs.ravel()[order ^ 1],
            np.arange(len(rows)) - np.searchsorted(rows, rows),
        )
