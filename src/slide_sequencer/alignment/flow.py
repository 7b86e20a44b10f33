"""Measure where the tissue of one section lies in another, from coarse detail to fine.

Each step is one of Gauss-Newton for the whole field at once. The images pull where they correlate
and only across their edges; elsewhere the field bends as little as it can.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from slide_sequencer.alignment.fields import (
    GRID,
    MODES,
    NODES,
    SHAPES,
    WAVES,
    from_modes,
    moved,
    to_modes,
)
from slide_sequencer.alignment.pyramid import Pyramid
from slide_sequencer.matching.canvas import blur, resize
from slide_sequencer.matching.flow import interpolation
from slide_sequencer.matching.framing import Frame
from slide_sequencer.model import Array

#: What it costs to bend: this for one half wave across the grid, times this power of their number.
BENDING, POWER = 1.2e-6, 4
#: A level with fewer pixels along a cell than this is stiffer in proportion, as it sees less.
LOOSE_CELL = 16
#: Steps at the coarsest level, and at each other.
FIRST_STEPS, STEPS = 4, 3
#: Conjugate gradients within a step.
ROUNDS = 12
#: No correlation counts as closer to 1 than this, since anatomy differs even between neighbours.
NEVER_SAME = 0.1
#: Two sections are never the same image, which makes a plain step fall short by about this much.
GAIN = 1.25
#: A level is the last if its squared correlation is below this.
SHARED = 0.15
#: The pull of a landmark; a cell of tissue has about 1.
LANDMARK = 300

#: What `measure_flows` finds for a pair, on the grid of the first section. With the field whose
#: rows and columns have these `modes`, ``start @ (node + field)`` is the same tissue in the second.
FLOW = np.dtype(
    [
        ("modes", "f4", (2, MODES, MODES)),
        ("both", "f2", (GRID, GRID)),  # up to 1 where both have detail
        ("alike", "f2", (GRID, GRID)),  # its squared correlation
        ("left", "f2", (GRID, GRID)),  # the distance that the smooth field does not follow
    ]
)


class Pair(NamedTuple):
    """Two sections to compare.

    Attributes
    ----------
    start : (3, 3) array
        A rough map from the grid of the first to that of the second.
    landmarks : (K, 2) complex array
        The same spots on both grids.
    stiffness
        A factor on what it costs to bend.
    """

    first: Frame
    second: Frame
    start: Array
    landmarks: Array
    stiffness: float


def measure_flows(pairs: Sequence[Pair]) -> Array:
    """Return the `FLOW` of each pair. A section is read once for pairs that follow each other."""
    found, held = np.zeros(len(pairs), FLOW), dict[bytes, Pyramid]()
    for at, pair in enumerate(pairs):
        held = {frame.key: held.get(frame.key) or Pyramid(frame) for frame in pair[:2]}
        found[at] = _measure(held[pair.first.key], held[pair.second.key], pair)
    return found


def _measure(first: Pyramid, second: Pyramid, pair: Pair) -> tuple[Array, ...]:
    finest = min(first.finest, second.finest)
    cells = [2**k for k in range(finest.bit_length()) if 1.3 * 2**k < finest] + [finest]
    modes, field = np.zeros((2, MODES, MODES), "f4"), np.zeros((2, GRID, GRID), "f4")
    marks, marked = _landmark_springs(pair)
    summary = []
    for at, cell in enumerate(cells):
        bending = BENDING * pair.stiffness * max(1, LOOSE_CELL / cell)
        cost = np.where(WAVES > 1, bending * WAVES**POWER, 1e-4).astype("f4")
        own, other = first.level(cell), second.level(cell)
        for _ in range(STEPS if at else FIRST_STEPS):
            laid = _laid(other, moved(pair.start, NODES + field[0] + 1j * field[1]))
            springs, pull, alike = _springs(own, laid)
            force = to_modes(pull + marked - _times(marks, field)) - cost * modes
            modes = modes + _step(springs + marks, cost, force)
            field = from_modes(modes)
        both = np.minimum(4 * np.minimum(_pool(own * own), _pool(laid * laid)), 1)
        left = np.hypot(*(blur(x, 1) for x in pull)) / (blur(springs[0] + springs[1], 1) + 0.01)
        summary.append((both, alike))
        if at > 1 and np.vdot(both, alike) < SHARED * both.sum():
            break
    return modes, *np.mean(summary[1:3], axis=0), 2 * left


def _springs(own: Array, laid: Array) -> tuple[Array, Array, Array]:
    """Return how two images hold each node, how they pull it, and their squared correlation.

    The first has the stiffness down, across and mixed.
    """
    cell = len(own) // GRID
    total, error = own + laid, own - laid
    down, across = (cv2.Sobel(total, -1, x, 1 - x, ksize=1, scale=cell / 4) for x in (0, 1))
    factors = (down, down), (across, across), (down, across), (error, down), (error, across)
    pooled = np.array([_pool(a * b) for a, b in factors])
    window = max(1, 2 / cell)
    same, other = (blur(_pool(x * x), window) for x in (total, error))
    alike = np.clip((same - other) / (same + other + 0.02), 0, 1) ** 2
    slopes = blur(pooled[0] + pooled[1], window) + 0.05 * cell**2
    pooled *= cell * alike / ((1 + NEVER_SAME - alike) * slopes)
    return pooled[:3], GAIN * pooled[3:], alike


def _landmark_springs(pair: Pair) -> tuple[Array, Array]:
    springs, pull = np.zeros((3, GRID, GRID), "f4"), np.zeros((2, GRID, GRID), "f4")
    for own, other in pair.landmarks:
        wanted = moved(np.linalg.inv(pair.start), other) - own
        row, column = divmod(int(np.abs(NODES - own).argmin()), GRID)
        springs[:2, row, column] += LANDMARK
        pull[:, row, column] += LANDMARK * np.array([wanted.real, wanted.imag])
    return springs, pull


def _times(springs: Array, field: Array) -> Array:
    return springs[:2] * field + springs[2] * field[::-1]


def _step(springs: Array, cost: Array, force: Array) -> Array:
    """Return the modes that balance a force, by conjugate gradients."""
    squares = SHAPES * SHAPES
    give = 1 / (squares.T @ springs[:2] @ squares + cost)
    step, direction = np.zeros_like(force), give * force
    size = np.vdot(force, direction)
    for _ in range(ROUNDS):
        if size < 1e-9:
            break
        answer = to_modes(_times(springs, from_modes(direction))) + cost * direction
        length = size / np.vdot(direction, answer)
        step += length * direction
        force = force - length * answer
        size, before = np.vdot(force, give * force), size
        direction = give * force + size / before * direction
    return step


def _laid(image: Array, places: Array) -> Array:
    """Resample a level so that each node shows its place."""
    spread = interpolation(len(image), GRID)
    nodes = np.array([places.imag, places.real], "f4") * (len(image) / GRID) + (len(image) - 1) / 2
    columns, rows = spread @ nodes @ spread.T
    return cv2.remap(image, columns, rows, cv2.INTER_LINEAR)


def _pool(image: Array) -> Array:
    return resize(image, GRID)
