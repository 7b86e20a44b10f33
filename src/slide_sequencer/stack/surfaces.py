"""Closed surfaces around the tissue and around labels, and the volumes within them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import find_objects
from skimage.measure import marching_cubes

from slide_sequencer.model import Array, InputError, Work
from slide_sequencer.readers.resample import resize
from slide_sequencer.stack.grids import onto_stack
from slide_sequencer.stack.solid import blend, blending, close_ends, signed_distance
from slide_sequencer.stack.survey import each, find_tissue
from slide_sequencer.stack.volume import Stack

#: A surface is found on a grid with at most this many points along each axis.
GRID_SIDE = 256
#: Between few sections, it is found on about this many planes, so that it is round.
LEAST_PLANES = 96
#: The tissue's outline is smoothed along the stack over this share of a section or grid step.
SMOOTHING = 0.6
#: Label images are reduced to about this many voxels in all.
MOST_VOXELS = 2**27
MICROMETRES_PER_MILLIMETRE = 1000


@dataclass(frozen=True)
class Surface:
    """A closed mesh of triangles.

    Attributes
    ----------
    vertices : (V, 3) float array
        Plane, row and column in the stack, counted from 0.
    faces : (F, 3) int array
        Indices of vertices, anticlockwise from outside when they are taken as (x, y, z).
    voxel
        The stack's millimetres along each axis, or None if it is not calibrated.
    """

    vertices: Array
    faces: Array
    voxel: tuple[float, float, float] | None

    @property
    def volume(self) -> float:
        """What it encloses, in cubic millimetres, or in voxels if there is no `voxel`."""
        corners = (self.vertices[:, ::-1] - self.vertices.mean(axis=0)[::-1])[self.faces]
        return float(np.linalg.det(corners).sum() / 6 * np.prod(self.voxel or 1))

    @property
    def volume_text(self) -> str:
        """The `volume` with its unit."""
        if not self.voxel:
            return f"{self.volume:.0f} voxels"
        volume, unit = (self.volume, "mm³") if self.volume >= 1e-3 else (self.volume * 1e9, "µm³")
        return f"{np.format_float_positional(volume, 4, fractional=False, trim='-')} {unit}"


def tissue_surface(stack: Stack, *, work: Work | None = None) -> Surface:
    """Return the surface of the tissue, as Tissue only finds it, in a stack's pixels.

    Gaps are bridged, and the first and last sections count with their whole thickness.

    Raises
    ------
    InputError
        If there is no tissue, or a section cannot be read.
    """
    work = work or Work()
    tissue = find_tissue(stack.result, work=work)
    small = stack.reduced(max(1, max(stack.shape[1:3]) / GRID_SIDE))
    placed = {at: s for at, s in enumerate(stack.order) if s is not None}

    sections, distances = [*placed.values()], np.empty((len(placed), *small.shape[1:3]), "f4")

    def outline(at: int) -> None:
        mask = tissue[sections[at]].array.astype(np.float32)
        distances[at] = signed_distance(onto_stack(small, sections[at], mask, smooth=True))

    each(work, "Outlining", outline, range(len(sections)))
    if not placed or distances.max() <= 0:
        raise InputError("No tissue was found, so there is no surface. Look at the masks.")
    return _enlarged(*_mesh(distances, np.array(list(placed)), SMOOTHING), small, stack)


def label_surfaces(
    stack: Stack, labels: Array | None = None, *, work: Work | None = None
) -> dict[int, Surface]:
    """Return the surface of each label above 0.

    Parameters
    ----------
    labels : (planes, rows, columns) int array
        In the stack's shape. A gap in which nothing is painted is bridged. By default, they are
        the stack's own first channel, reduced if that is large.
    """
    work, small = work or Work(), stack
    if labels is None:
        small = stack.reduced(max(1, math.sqrt(math.prod(stack.shape[:3]) / MOST_VOXELS)))
        planes = each(work, "Reading", lambda at: small.read(at)[..., 0], range(stack.shape[0]))
        labels = np.array(planes)
    work.report("Finding labels", 0, 0)
    painted = {at: np.unique(plane[plane > 0]) for at, plane in enumerate(labels)}
    known = np.array([at for at, values in painted.items() if stack.order[at] or len(values)])
    boxes: dict[int, list[tuple[int, ...]]] = {}
    for at, values in painted.items():
        ranks = np.searchsorted(values, labels[at], "right") if len(values) else np.zeros(1, int)
        for value, (rows, columns) in zip(values.tolist(), find_objects(ranks), strict=True):
            box = at, rows.start, columns.start, at + 1, rows.stop, columns.stop
            boxes.setdefault(value, []).append(box)

    def surface(value: int) -> Surface:
        first, top, left = np.min(boxes[value], axis=0)[:3]
        last, bottom, right = np.max(boxes[value], axis=0)[3:]
        size = np.array([bottom - top, right - left])
        # A small label is enlarged, or rounding its outline would shrink it.
        grid = np.ceil(size * min(GRID_SIDE / size.max(), max(1, 24 / size.min()))).astype(int)
        depths = known[(known >= first) & (known < last)]
        covers = ((labels[at, top:bottom, left:right, None] == value) for at in depths)
        distances = [signed_distance(resize(c.astype("f4"), tuple(grid))[..., 0]) for c in covers]
        vertices, faces = _mesh(np.array(distances), depths, 0)
        vertices[:, 1:] = (vertices[:, 1:] + 0.5) * size / grid - 0.5 + (top, left)
        return _enlarged(vertices, faces, small, stack)

    numbers = sorted(boxes)
    found = zip(numbers, each(work, "Outlining", surface, numbers), strict=True)
    return {value: surface for value, surface in found if len(surface.faces)}


def joined(surfaces: Sequence[Surface]) -> Surface:
    """Return surfaces of one stack as the pieces of one."""
    starts = np.cumsum([0, *(len(surface.vertices) for surface in surfaces[:-1])])
    faces = [surface.faces + start for surface, start in zip(surfaces, starts, strict=True)]
    vertices = np.concatenate([surface.vertices for surface in surfaces])
    return Surface(vertices, np.concatenate(faces), surfaces[0].voxel)


def _mesh(distances: Array, depths: Array, smoothing: float) -> tuple[Array, Array]:
    """Return vertices and faces around (K, M, N) signed distances on planes at these depths."""
    close_ends(distances)
    thickness = float(np.median(np.diff(depths))) if len(depths) > 1 else 1.0
    start, length = depths[0] - thickness / 2, np.ptp(depths) + thickness
    sections = round(length / thickness)
    count = min(sections * min(-(-LEAST_PLANES // sections), 4), GRID_SIDE)
    step = length / count
    wanted = start + (np.arange(count) + 0.5) * step
    weights = blending(depths, wanted, smoothing * max(thickness, step))
    # A few planes at a time, since each blend copies the sections that it touches.
    field = np.concatenate([blend(weights[at : at + 16], distances) for at in range(0, count, 16)])
    if field.max() <= 0:
        return np.empty((0, 3)), np.empty((0, 3), int)
    field[np.abs(field) < 1e-2] = 1e-2  # A surface through a grid point has faces with no area.
    # Mirrored values put each closing face halfway to the next grid point.
    closed = -np.abs(np.pad(field, 1, "edge"))
    closed[1:-1, 1:-1, 1:-1] = field
    vertices, faces, *_ = marching_cubes(closed, 0)
    vertices = vertices.astype(float) - 1
    vertices[:, 0] = start + (vertices[:, 0] + 0.5) * step
    return vertices, faces


def _enlarged(vertices: Array, faces: Array, small: Stack, stack: Stack) -> Surface:
    """Return the surface in a stack, given its mesh in a reduced copy."""
    vertices[:, 1:] -= np.subtract(small.shape[1:3], 1) / 2
    vertices[:, 1:] *= small.downsample / stack.downsample
    vertices[:, 1:] += np.subtract(stack.shape[1:3], 1) / 2
    if not (stack.spacing and stack.pixel_size):
        return Surface(vertices, faces, None)
    side = stack.pixel_size / MICROMETRES_PER_MILLIMETRE
    return Surface(vertices, faces, (stack.spacing / MICROMETRES_PER_MILLIMETRE, side, side))
