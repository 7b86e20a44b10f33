"""Weigh the comparisons of pairs into the worth of an order."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from slide_sequencer.matching import fitted
from slide_sequencer.matching.moves import Term, greedy_order, improve
from slide_sequencer.matching.pairs import PairValues
from slide_sequencer.matching.stains import FEWEST, alternate
from slide_sequencer.model import Array

#: Beyond this log ratio of two sections' lengths, as when a lobe is lost, the cost grows no faster.
LEAP = 0.3
#: Less shared detail than about this may be chance.
SLIGHT_DETAIL = 0.15
#: Layout takes over in a series whose best partners share less than about this.
NO_DETAIL = 0.06
#: A pair that was not compared is worth this much less than the worst that its sections have.
UNKNOWN = 10
#: Stains that lie among each other usually take turns. That is worth this much at each join, as far
#: as they share no detail that would tell.
CHANGE_OF_STAIN = 40
#: A series is symmetric if this share of its sections have a twin. The taper then counts this
#: many times, since the order could be closed into a ring anywhere.
TWINS, TWIN_TAPER = 0.6, 4
#: Sections up to this far apart in an order are compared, and show the cost of a change of stain.
LAGS = 3


class Worth:
    """What the compared pairs say about any order.

    Parameters
    ----------
    pairs : (M, 2) int array
    comparisons : (M,) array of `COMPARISON`
    traits : (N,) array of `TRAITS`
    stains : (N,) int array
        From 0 for the commonest.

    Attributes
    ----------
    across : (M,) bool array
        Which pairs are of two stains.
    """

    def __init__(self, pairs: Array, comparisons: Array, traits: Array, stains: Array) -> None:
        self.pairs, self.comparisons, self.traits, self.stains = pairs, comparisons, traits, stains
        self.across = np.diff(stains[pairs])[:, 0] != 0

    def table(self, values: Array, below: float = 0) -> PairValues:
        """Return values of the compared pairs; others get their sections' lowest, less `below`."""
        count = len(self.traits)
        return PairValues(
            count, self.pairs, values, PairValues(count, self.pairs, values).lowest() - below
        )

    @cached_property
    def detail(self) -> PairValues:
        """The share of fine detail that two sections have in common; 0 if not compared."""
        return PairValues(len(self.traits), self.pairs, self.comparisons["detail"])

    def trait(self, name: str) -> Array:
        """Return a trait, shrunk as far as best partners differ in it like any two sections."""
        values = self.traits[name] - np.median(self.traits[name])
        noise = np.median(np.abs(values - values[self.detail.best(1)[:, 0]]))
        return values * values.var() / (values.var() + (2 * noise) ** 2 + 1e-9)

    @cached_property
    def join_features(self) -> dict[str, Array]:
        """All that is weighed of each compared pair.

        Shared detail tells close neighbours apart, and counts more the more there is of it. Edges
        and layout still rank sections that share none, and layout takes over in a series that has
        none. The leads say how near a pair comes to the best that one of its sections has, which a
        damaged section keeps.
        """
        detail = self.comparisons["detail"]
        features = {
            "detail": detail**2,
            "detail lead": (detail / (self._to_beat(detail) + SLIGHT_DETAIL)) ** 4,
            "edges": -np.log(1.05 - self.comparisons["edges"]),
        }
        no_detail = np.exp(-np.median(self.detail.highest()) / NO_DETAIL)
        features["layout without detail"] = no_detail * self.comparisons["layout"]
        for name in ("layout", "coarse"):
            values = self.comparisons[name]
            features[f"{name} lead"] = ((1.05 - self._to_beat(values)) / (1.05 - values)) ** 3
        for name in ("length", "grain"):
            step = np.abs(np.diff(self.trait(name)[self.pairs])[:, 0])
            features[name] = -step * np.minimum(step / LEAP, 1) * ~self.across
        return features

    def _to_beat(self, values: Array) -> Array:
        """Return, for each pair, the best value that its sections have with a like partner."""
        table = self.table(values)
        best, best_across = (t.highest()[self.pairs] for t in (table, table.where(self.across)))
        # A rare stain may be the only one that its partner was compared with.
        return np.where(self.across, best_across.max(axis=1), best.min(axis=1))

    @cached_property
    def end_features(self) -> dict[str, Array]:
        """All that is weighed of a section as an end. Specimens taper."""
        return {"smallness": np.maximum(-self.trait("size"), 0)}

    @cached_property
    def joins(self) -> PairValues:
        """The worth of each pair as a join, whatever its stains."""
        return self.table(weigh(fitted.JOIN, self.join_features), UNKNOWN)

    @cached_property
    def interleaved(self) -> bool:
        """Whether several stains run through one specimen."""
        return alternate(self.stains, self.table(self.comparisons["layout"]).where(self.across))

    @cached_property
    def tracks(self) -> list[Array]:
        """A mask for each stain whose own order counts too: it is measured more precisely."""
        counts = np.bincount(self.stains) * self.interleaved
        masks = [self.stains == stain for stain in np.flatnonzero(counts >= FEWEST)]
        return masks if len(masks) > 1 else []

    def terms(self, order: Array) -> list[Term]:
        """Return the terms of the worth of orders like this one; that of the joins is the first."""
        first, gains = self.levelled(self.joins.values, order, UNKNOWN), np.zeros(len(self.pairs))
        if self.tracks:
            own, other = (self.detail.where(kind).highest() for kind in (~self.across, self.across))
            gains += (
                CHANGE_OF_STAIN
                * max(1 - np.median(other) / (np.median(own) + 1e-6), 0)
                * self.across
            )
        # An end has one join fewer, so this adds a constant and the worth of the two ends.
        inner = -weigh(fitted.END, self.end_features)
        second = self.levelled(weigh(fitted.SECOND, self.join_features), order)
        others = [Term(second, 2), *(Term(self.joins, 1, members) for members in self.tracks)]
        if self.has_twins(order):
            # Crossing to the twin and back passes a good partner two or three places later.
            fourth = first(np.arange(first.count), first.best(4)[:, 3])[self.pairs].mean(axis=1)
            detour = PairValues(first.count, self.pairs, np.minimum(fourth - first.values, 0) / 2)
            others, inner = [*others, Term(detour, 2), Term(detour, 3)], TWIN_TAPER * inner
        return [Term(first.plus(gains, inner)), *others]

    def has_twins(self, order: Array) -> bool:
        """Return whether most sections have a distant partner better than their second neighbours.

        The two halves of a sagittal series are such twins.
        """
        lag = self.lags(order)
        distant, second = (self.joins.where(kept).highest() for kept in (lag > LAGS, lag == 2))
        return not self.interleaved and bool((distant > second).mean() > TWINS)

    def lags(self, order: Array) -> Array:
        """Return how many places apart each compared pair lies in an order."""
        return np.abs(np.diff(np.argsort(order)[self.pairs])[:, 0])

    def levelled(self, values: Array, order: Array, below: float = 0) -> PairValues:
        """Return `table` of values without what a pair's stains explain, at equal distance."""
        if not self.interleaved:
            return self.table(values, below)
        lag = self.lags(order)
        kinds = np.sort(self.stains[self.pairs]) @ [len(self.stains), 1]
        near = lag <= LAGS + 1
        seen, each = np.unique(kinds[near], return_inverse=True)
        design = np.column_stack([np.log(lag[near]), np.eye(len(seen))[each]])
        levels = np.linalg.lstsq(design, values[near])[0][1:]
        usual = levels[each].mean()
        # Two stains that are nowhere near each other show no level, and count as the best.
        at = np.searchsorted(seen, kinds).clip(0, len(seen) - 1)
        values = values + usual - np.where(seen[at] == kinds, levels[at], levels.max())
        # Nor does a rare stain with itself: two such sections are as near as their partners are.
        rare = ~self.across & (np.bincount(self.stains)[self.stains[self.pairs[:, 0]]] < FEWEST)
        a, b = self.joins.where(self.across).best(1)[self.pairs[rare].T, 0]
        values[rare] = np.where(a == b, values[rare], self.table(values, below)(a, b))
        return self.table(values, below)

    @cached_property
    def first_orders(self) -> list[Array]:
        """Orders to start from. Stains are ordered by themselves, and merged in four ways."""
        everyone = np.arange(len(self.stains))
        if not self.tracks:
            return [greedy_order(everyone, self.joins)]
        runs = []
        for members in self.tracks:
            own = self.joins.where(members[self.pairs].all(axis=1))
            runs.append(improve(greedy_order(everyone[members], own), [Term(own)]))
        runs += list(everyone[~np.any(self.tracks, axis=0), None])
        return [self._merged(runs, shift, even) for even in (False, True) for shift in (-0.4, 0.4)]

    def _merged(self, runs: list[Array], shift: float, even: bool) -> Array:
        """Put each run beside its best partners in those before it, or evenly over them."""
        places = np.full(len(self.stains), np.nan)
        for run in runs:
            placed = self.joins.where(np.isfinite(places[self.pairs]).sum(axis=1) > 0)
            beside, steps = places[placed.best(1)[run, 0]], np.arange(len(run))
            if (known := ~np.isnan(beside)).any():
                beside = np.interp(steps, steps[known], beside[known])
                run = run if np.dot(beside - beside.mean(), steps) >= 0 else run[::-1]
                if even and len(run) > 1:
                    beside = (steps + 0.5) * len(runs[0]) / len(run) - 0.5
                steps = np.sort(beside) + shift + 1e-6 * steps
            places[run] = steps
        return np.argsort(places, kind="stable")


def weigh(weights: Mapping[str, float], features: Mapping[str, Array]) -> Array:
    """Return the weighted sum of the features that have a weight."""
    return np.sum(
        [weight * features[name] for name, weight in weights.items()], axis=0, dtype=float
    )
