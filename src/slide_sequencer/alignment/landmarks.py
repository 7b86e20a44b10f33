"""Lay one section on another by pairs of points."""

import numpy as np

from slide_sequencer.alignment.fields import NODES, sample
from slide_sequencer.model import Array

#: This many pairs set a rigid fit. Fewer could as well mark one torn place.
ENOUGH = 3
#: A landmark bends the tissue around it, falling off over about this many cells.
BUMP = 2.5
#: Landmarks that contradict each other give way by this much.
SLACK = 0.01


def rigid_step(fixed: Array, moving: Array) -> tuple[Array, Array]:
    """Lay points on others by least squares, as they are and mirrored left to right.

    Parameters
    ----------
    fixed, moving : (K, 2) array
        Rows and columns.

    Returns
    -------
    steps : (2, 3) array
        For each face, the angle in degrees and the shift of rows and columns, as in a `Pose`.
    misses : (2,) array
        The root mean square distance that is left, as a share of the spread of `fixed`.
    """
    to, source = fixed @ (1, 1j), moving @ (1, 1j)
    faces = np.array([source, source.conj()])
    spread, middles = to - to.mean(), faces.mean(axis=1)
    angles = np.angle(faces.conj() @ spread)
    turns = np.exp(1j * angles)
    shifts = to.mean() - turns * middles
    left = np.linalg.norm(turns[:, None] * faces + shifts[:, None] - to, axis=1)
    misses = left / max(float(np.linalg.norm(spread)), 1e-9)
    return np.column_stack([np.degrees(angles), shifts.real, shifts.imag]), misses


def meeting(fields: Array, ends: Array, places: Array, locked: Array) -> Array:
    """Bend sections as little as is needed for their landmarks to meet.

    Parameters
    ----------
    fields : (N, GRID, GRID) complex array
        From each node of the stack's grid to the point of each section that is shown there.
    ends, places : (K, 2) arrays
        The positions of each landmark's two sections, and where on the grid their poses put it.
    locked : (N,) bool array
    """
    if not len(ends):
        return fields
    fields, sections, points = fields.copy(), ends.ravel(), places.ravel()
    signs, same = np.tile([1, -1], len(ends)) * ~locked[sections], sections[:, None] == sections
    shown = points.copy()
    for _ in range(4):
        for section in np.unique(sections):
            own = sections == section
            for _ in range(10):
                shown[own] = points[own] - sample(fields[section], shown[None, own])[0]
        # Each pair of points is to be shown where the one that is locked is, or else between them.
        targets = np.average(shown.reshape(-1, 2), axis=1, weights=locked[ends] + 1e-6).repeat(2)
        ties = np.outer(signs, signs) * same * _bump(targets[:, None] - targets)
        ties = ties.reshape(len(ends), 2, len(ends), 2).sum(axis=(1, 3))
        forces = np.linalg.solve(ties + SLACK * np.eye(len(ends)), shown[::2] - shown[1::2])
        for section, target, force in zip(sections, targets, signs * forces.repeat(2), strict=True):
            fields[section] += force * _bump(NODES - target)
    return fields


def _bump(offsets: Array) -> Array:
    distances = np.abs(offsets) / BUMP
    return (1 + distances) * np.exp(-distances)
