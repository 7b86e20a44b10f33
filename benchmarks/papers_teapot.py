"""Small views of a teapot that turns once and fills the frame, for the HOG-OLP paper's test."""

import cv2
import numpy as np

#: Rows and columns of a view, and how much larger it is drawn before it is reduced.
SHAPE, OVERSAMPLING = (76, 101), 2
LIGHT = np.array([-0.5, 0.5, 0.7])


def teapot_views(count: int = 100, *, painted: bool = True) -> list[np.ndarray]:
    """Return grey uint8 views in the order of the turn.

    Without its painted pattern, the teapot's views on the way back mirror those on the way out.
    """
    points, normals = _surface()
    x, y, z = points.T
    pattern = np.sin(7 * x + 3 * y + 1) * np.sin(6 * z - 4 * y + 2) + 0.4 * np.sin(11 * y + 5 * x)
    paint = np.where(painted & (pattern > 0.35), 0.4, 1)
    rows, columns = np.multiply(SHAPE, OVERSAMPLING)
    views = []
    for angle in np.arange(count) * 2 * np.pi / count:
        cos, sin = np.cos(angle), np.sin(angle)
        turn = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
        across, up, depth = (points @ turn).T * columns / 3.3
        shade = paint * (0.3 + 0.7 * np.clip(normals @ turn @ LIGHT, 0, 1))
        pixels = np.int_(0.55 * rows - up) * columns + np.int_(columns / 2 + across)
        nearest = np.full(rows * columns, -np.inf)
        np.maximum.at(nearest, pixels, depth)
        seen = depth == nearest[pixels]
        view = np.zeros(rows * columns, np.uint8)
        view[pixels[seen]] = 255 * shade[seen]
        small = cv2.resize(view.reshape(rows, columns), SHAPE[::-1], interpolation=cv2.INTER_AREA)
        views.append(small)
    return views


def _surface() -> tuple[np.ndarray, np.ndarray]:
    """Return points and normals, with y up, on a body, a knob, a spout and a handle."""
    along = np.linspace(0, 1, 120)
    arc = np.pi * (0.4 + 1.2 * along)
    parts = [
        _ball((0, 0, 0), 1, 300),
        _ball((0, 1.08, 0), 0.15, 50),
        _tube(0.8 + 0.65 * along, -0.3 + 0.9 * along**2, 0.24 - 0.14 * along),
        _tube(-1 + 0.48 * np.cos(arc), 0.45 * np.sin(arc), np.full_like(arc, 0.09)),
    ]
    points, normals = zip(*parts, strict=True)
    return np.concatenate(points), np.concatenate(normals)


def _ball(centre: tuple[float, ...], radius: float, steps: int) -> tuple[np.ndarray, np.ndarray]:
    pole, around = np.mgrid[0 : np.pi : steps * 1j, 0 : 2 * np.pi : steps * 2j].reshape(2, -1)
    normals = np.c_[np.sin(pole) * np.cos(around), np.cos(pole), np.sin(pole) * np.sin(around)]
    return centre + radius * normals, normals


def _tube(x: np.ndarray, y: np.ndarray, radius: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    heading = np.arctan2(np.gradient(y), np.gradient(x))[:, None]
    around = np.linspace(0, 2 * np.pi, 160)
    sideways = -np.sin(heading) * np.cos(around), np.cos(heading) * np.cos(around), np.sin(around)
    normals = np.stack(np.broadcast_arrays(*sideways), axis=2)
    points = np.c_[x, y, 0 * x][:, None] + radius[:, None, None] * normals
    return points.reshape(-1, 3), normals.reshape(-1, 3)
