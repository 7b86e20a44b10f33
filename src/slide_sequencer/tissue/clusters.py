"""Gather pieces of tissue into sections by their gaps, sizes and likeness."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.tissue.morphology import label, nearest
from slide_sequencer.tissue.ribbon import MIRROR_LEAD, PEER, TEMPLATE_SIDE, detail

# A cluster's size is the root of its area. Gaps are shares of the larger neighbour's size.
#: A piece this close to a larger one is torn from it.
TORN = 0.12
#: Beyond this, not even mirror images or ragged fragments belong together.
APART = 0.6
#: A lesser piece is a fragment within this share of the slide's usual gap, a peer within half that.
FRAGMENT = 0.5
#: Below this share of the largest section's area, only a piece that stands in a row is a section.
MINOR = 0.15
#: It must also have this share of the others' stain.
PALER = 0.6
#: A whole section fills at least this share of its convex hull, and is at most this elongated.
SOLID, ELONGATED = 0.7, 4.0
#: Peers whose detail correlates this well, at some angle and face, resemble each other.
ALIKE = 0.55
TURNS = np.arange(0, 360, 8)
#: Clusters smaller than this many pixels across are specks.
LEAST_SIZE = 16
#: More pieces than this are scattered signal, not sections.
MOST_PIECES = 200


@dataclass(frozen=True, eq=False)
class Cluster:
    """Pieces that belong together, and the x and y of their pixels."""

    members: tuple[int, ...]
    points: Array

    @property
    def area(self) -> int:
        return len(self.points)

    @property
    def size(self) -> float:
        return float(np.sqrt(self.area))

    @cached_property
    def centre(self) -> Array:
        return self.points.mean(axis=0)

    @cached_property
    def elongation(self) -> float:
        short, long = sorted(cv2.minAreaRect(cv2.convexHull(self.points))[1])
        return (long + 1) / (short + 1)

    @cached_property
    def whole(self) -> bool:
        hull = cv2.contourArea(cv2.convexHull(self.points))
        return self.area > SOLID * hull and self.elongation < ELONGATED

    def stain(self, contrast: Array) -> float:
        """Return the mean contrast."""
        return float(contrast[*self.points.T[::-1]].mean())

    def stands_with(self, others: Sequence["Cluster"]) -> bool:
        """Whether this is no streak, and lies within the row or column of another."""
        lines = (np.abs(self.centre - other.centre).min() < 0.75 * other.size for other in others)
        return self.elongation < ELONGATED and any(lines)

    def in_row(self, others: Sequence["Cluster"]) -> bool:
        """Whether this looks whole and shares a row or column with another."""
        return self.whole and any(
            np.abs(self.centre - other.centre).min() < 0.3 * max(self.size, other.size)
            for other in others
            if other is not self
        )

    def views(self, contrast: Array, size: float, angles: Sequence[float] | Array) -> Array:
        """Return the detail at the scale of a given size, turned to each angle, with unit norm."""
        x, y, width, height = cv2.boundingRect(self.points)
        corner = np.array([x, y]) - int(size)
        own = np.zeros((height + 2 * int(size), width + 2 * int(size)), np.float32)
        own[*(self.points - corner).T[::-1]] = contrast[*self.points.T[::-1]]
        zoom, side = 0.6 * TEMPLATE_SIDE / size, TEMPLATE_SIDE * 3 // 2
        own = detail(cv2.resize(own, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
        centre = (self.centre - corner + 0.5) * zoom - 0.5
        views = []
        for angle in angles:
            matrix = cv2.getRotationMatrix2D(centre, float(angle), 1)
            matrix[:, 2] += (side - 1) / 2 - centre
            view = cv2.warpAffine(own, matrix, (side, side))
            views.append(view / (np.linalg.norm(view) + 1e-9))
        return np.array(views)


def pieces_of(labels: Array, numbers: Iterable[int]) -> list[Cluster]:
    """Return each of some numbered pieces as a cluster of its own."""
    return [
        Cluster((n,), cv2.findNonZero((labels == n).view(np.uint8)).reshape(-1, 2)) for n in numbers
    ]


def find_clusters(contrast: Array, tissue: Array) -> tuple[Array, bool]:
    """Group the pieces of a mask into sections.

    Parameters
    ----------
    contrast : (M, N) float32 array
        As from `level_glass`.
    tissue : (M, N) bool array

    Returns
    -------
    sections : (M, N) int array
        The tissue of each section, numbered from 1.
    convincing : bool
        Whether they look like several sections, rather than the scattered parts of one.
    """
    pieces, areas = label(tissue)
    if not 2 < len(areas) <= MOST_PIECES:
        return tissue.astype(np.int32), False
    clusters = pieces_of(pieces, range(1, len(areas)))
    links = spanning_links(pieces)

    def one_section(small: Cluster, large: Cluster, gap: float) -> bool:
        gap /= large.size
        if small.area < PEER * large.area:
            return gap < TORN * (np.sqrt(small.size / large.size) if small.whole else 1)
        if gap < TORN and not (small.whole and large.whole):
            return True
        return gap < APART and _are_halves(contrast, small, large, gap)

    clusters, links = _merge(clusters, links, one_section)
    sizeable = {n for c in clusters if c.area > MINOR * areas.max() for n in c.members}
    usual = np.median([gap for gap, a, b in links if {a, b} <= sizeable] or [np.inf])

    def fragment(small: Cluster, large: Cluster, gap: float) -> bool:
        if small.area >= PEER * large.area:
            return gap < min(FRAGMENT / 2 * usual, 2 * TORN * large.size)
        near = min(FRAGMENT * usual if small.whole else np.inf, APART * large.size)
        if small.area > MINOR * large.area:
            near = 0 if small.in_row([large]) else min(near, 2 * TORN * large.size)
        return gap < near

    clusters, _ = _merge(clusters, links, fragment)
    clusters.sort(key=lambda cluster: -cluster.area)
    major = [c for c in clusters if c.area > MINOR * clusters[0].area]
    palest = PALER * np.median([c.stain(contrast) for c in major]) if len(major) > 1 else np.inf
    clusters = [
        c for c in clusters if c in major or (c.stain(contrast) > palest and c.stands_with(major))
    ]
    numbers = np.zeros(len(areas), np.int32)
    for number, cluster in enumerate(clusters, 1):
        numbers[list(cluster.members)] = number
    return numbers[pieces], _convincing(contrast, clusters)


Link = tuple[float, int, int]
"""The gap between two pieces, and their numbers."""


def spanning_links(pieces: Array) -> list[Link]:
    """Return the shortest links that tie all numbered pieces together, the shortest first."""
    owner, distance = nearest(pieces)
    links: list[Link] = []
    for a, b in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        border = owner[a] != owner[b]
        gaps = distance[a][border] + distance[b][border]
        links += zip(
            gaps.tolist(), owner[a][border].tolist(), owner[b][border].tolist(), strict=True
        )
    group, tree = np.arange(pieces.max() + 1), []
    for gap, one, other in sorted(links):
        if group[one] != group[other]:
            group[group == group[one]] = group[other]
            tree.append((gap, one, other))
    return tree


def _merge(
    clusters: list[Cluster], links: list[Link], belong: Callable[[Cluster, Cluster, float], bool]
) -> tuple[list[Cluster], list[Link]]:
    """Join the linked clusters that belong together; return all clusters and the links left."""
    left = []
    for gap, *ends in links:
        pair = [cluster for cluster in clusters if set(ends) & set(cluster.members)]
        small, large = sorted(pair, key=lambda cluster: cluster.area)
        if belong(small, large, gap):
            both = Cluster(small.members + large.members, np.vstack([small.points, large.points]))
            clusters = [cluster for cluster in clusters if cluster not in pair] + [both]
        else:
            left.append((gap, ends[0], ends[1]))
    return clusters, left


def _likeness(
    contrast: Array, a: Cluster, b: Cluster, bearing: float, turns: Array
) -> tuple[float, float]:
    """Return how well two clusters correlate as they lie, and mirrored along a bearing."""
    size = max(a.size, b.size)
    (first,), second = a.views(contrast, size, [bearing]), b.views(contrast, size, bearing + turns)
    return np.tensordot(second, first).max(), np.tensordot(second, first[:, ::-1]).max()


def _are_halves(contrast: Array, a: Cluster, b: Cluster, gap: float) -> bool:
    """Whether two clusters mirror each other; the wider their gap, the clearer it must be."""
    across, down = b.centre - a.centre
    bearing = np.degrees(np.arctan2(down, across))
    direct, mirrored = _likeness(contrast, a, b, bearing, np.arange(-18, 19, 6))
    if mirrored <= max(direct + 10 * MIRROR_LEAD * (gap - TORN), 0.25 + gap):
        return False
    # Whole sections of a symmetric organ mirror each other no better than each mirrors itself.
    symmetry = min(_likeness(contrast, c, c, 0, TURNS)[1] for c in (a, b))
    return gap < TORN or mirrored > symmetry + (gap - TORN) / 2


def _convincing(contrast: Array, clusters: list[Cluster]) -> bool:
    """Whether clusters, the largest first, stand in rows or resemble each other."""
    # Among the specks of a lacy tissue, such as lung, some always stand in rows.
    size = np.median([cluster.size for cluster in clusters])
    if size < LEAST_SIZE or np.mean([c.whole for c in clusters]) < 0.5:
        return False
    if len(clusters) > 2 and np.mean([c.in_row(clusters) for c in clusters]) > 0.7:
        return True
    return any(
        b.area > PEER * a.area and max(_likeness(contrast, a, b, 0, TURNS)) > ALIKE
        for a, b in pairwise(clusters[:3])
    )
