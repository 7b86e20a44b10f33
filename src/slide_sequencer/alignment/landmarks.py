"""The rigid fit of one section on another by pairs of points."""

import numpy as np

from slide_sequencer.model import Array

#: This many pairs set a rigid fit. Fewer could as well mark one torn place.
ENOUGH = 3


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
