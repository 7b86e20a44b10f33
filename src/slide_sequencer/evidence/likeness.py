"""Weigh the close comparisons into the worth of each possible join."""

from functools import cached_property
from itertools import combinations

import numpy as np

from slide_sequencer.evidence.canvases import Canvas
from slide_sequencer.evidence.pairs import Evidence
from slide_sequencer.evidence.stains import alternation, find_stains, stains_mix
from slide_sequencer.measures.similarity import fit
from slide_sequencer.measures.traits import Traits, traits
from slide_sequencer.model import Array

# The weights are rounded from a fit to dense and sparse series.

#: The measures of `compare` that add up to shared detail, which tells close neighbours apart.
DETAIL = {"fine": 0.8, "inner": 0.24, "spots": 0.32}
#: What a section shares with itself, about.
IDENTICAL = 1.25
#: The squared difference of layouts. It is small among close neighbours and rules where none are.
LAYOUT = 0.4
#: The squared differences of `Traits.length` and `Traits.grain`.
LENGTH, GRAIN = 0.55, 0.5
#: A trait that differs by this much between neighbours, as on dirty glass, has half its weight.
TRAIT_NOISE = 0.1
#: Beyond this difference, as when a lobe is lost, the cost grows only in proportion.
TRAIT_LEAP = 0.3
#: `Traits.size` of an end. Specimens taper, so the smallest sections are rarely inside.
TAPER = 0.08
#: Detail shared by sections two places apart, which bridges a damaged section.
SECOND_NEIGHBOURS = 0.1
#: Alternating stains are nearer to each other than to themselves, and count as this much liker.
ALTERNATION = 1.5
#: Stains that neither mix nor alternate are batches or specimens. A change between them costs this.
STAIN_CHANGE = 0.15


def _traits(canvas: Canvas) -> Traits:
    return traits(canvas.image, canvas.weight)


class Likeness:
    """The close comparisons made so far, as ``(N, N)`` matrices.

    Attributes
    ----------
    compared
        Which pairs have been compared.
    detail, layout
        The measures of each compared pair, in its best pose; NaN for the others.
    stains : (N,) int array
        From `find_stains`.
    stains_mix
        From `stains_mix`.
    alternating
        Whether unstained canvases show that stains alternate. Joins between those stains are
        then raised above joins within them.
    """

    def __init__(self, evidence: Evidence) -> None:
        n = len(evidence.sections)
        pairs, matches = evidence.matches()
        # Where an index repeats, the last assignment holds: that of the best fit.
        worst_first = np.argsort(fit(matches), kind="stable")
        (i, j, _), matches = pairs[worst_first].T, matches[worst_first]
        self.detail, self.layout = np.full((2, n, n), np.nan, "f4")
        self.detail[i, j] = self.detail[j, i] = sum(matches[k] * w for k, w in DETAIL.items())
        self.layout[i, j] = self.layout[j, i] = matches["layout"]
        self.compared = ~np.isnan(self.detail)
        measured = list(evidence.each("Sizing", _traits).values())
        self._size, self._length, self._grain = np.array(measured, "f4").reshape(-1, 3).T
        self.stains = find_stains(evidence)
        self.stains_mix = stains_mix(self.stains, self.detail)
        self.alternating = False
        self._as_stained = self.detail.copy()
        for a, b in combinations(
            range(self.stains.max() + 1 if evidence.frames[0].unstained else 0), 2
        ):
            self._level_stains(np.flatnonzero(self.stains == a), np.flatnonzero(self.stains == b))

    @cached_property
    def joins(self) -> Array:
        """How alike each pair is as neighbours. A pair not compared is below all that are."""
        worth = self.detail - LAYOUT * (1 - self.layout) ** 2
        likest = np.nan_to_num(self.detail).argmax(axis=1)
        for weight, trait in ((LENGTH, self._length), (GRAIN, self._grain)):
            noise = np.median(np.abs(trait - trait[likest])) / TRAIT_NOISE
            step = np.abs(np.subtract.outer(trait, trait))
            worth -= weight / (1 + noise**2) * step * np.minimum(step, TRAIT_LEAP)
        if not (self.stains_mix or self.alternating):
            worth -= np.float32(STAIN_CHANGE) * (self.stains[:, None] != self.stains)
        worth[~self.compared] = worth[self.compared].min(initial=0) - 0.5
        return worth

    @cached_property
    def lags(self) -> list[Array]:
        """The worth of each pair one and two places apart, as `measures.moves` takes it."""
        # An end has one join fewer, so this adds a constant less the sizes of the two ends.
        first = self.joins + TAPER * np.add.outer(self._size, self._size)
        np.fill_diagonal(first, first.min())
        least: Array = np.fmin.reduce(self.detail, axis=1, initial=1)
        second = np.where(self.compared, self._as_stained, np.minimum.outer(least, least))
        return [first, (1 if self.alternating else SECOND_NEIGHBOURS) * second]

    def _level_stains(self, common: Array, rare: Array) -> None:
        """Raise the pairs between two stains, if those alternate."""
        pairs = alternation(self.detail, self.layout, self._length, common, rare)
        if pairs is None:
            return
        own, other = pairs
        self.alternating = True
        gain = ALTERNATION * np.median(self.detail[own]) / np.median(self.detail[other])
        for cross in (np.ix_(common, rare), np.ix_(rare, common)):
            self.detail[cross] *= max(gain, 1)
        for trait in (self._grain, self._size):
            trait[rare] += np.median(trait[other[1]] - trait[rare])
