"""Carry small pictures, such as masks, between a section's own grid and a reduced stack."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from slide_sequencer.model import Array, SectionId
from slide_sequencer.stack.volume import Stack

#: A transform is followed exactly at this many points along each side, and linearly between.
KNOTS = 17


def onto_stack(stack: Stack, section: SectionId, picture: Array, *, smooth: bool = False) -> Array:
    """Lay an (M, N) picture that spans a section on a plane of a stack, with 0 around it."""
    transform = stack.transform(section)
    zoom = np.divide(picture.shape, transform.shape)
    if smooth and (shrink := float(zoom.mean()) / transform.scale) > 1.5:
        picture = cv2.GaussianBlur(picture, (0, 0), shrink / 3)
    return _sampled(
        picture, stack.shape[1:3], lambda at: (transform.inverse(at) + 0.5) * zoom - 0.5, smooth
    )


def onto_section(stack: Stack, section: SectionId, plane: Array, shape: tuple[int, ...]) -> Array:
    """Undo `onto_stack` for a picture of `shape`, by the nearest pixel."""
    transform = stack.transform(section)
    zoom = np.divide(transform.shape, shape)
    return _sampled(plane, shape, lambda at: transform.forward((at + 0.5) * zoom - 0.5), False)


def _sampled(
    image: Array, shape: tuple[int, ...], source: Callable[[Array], Array], smooth: bool
) -> Array:
    (rows, down), (columns, across) = map(_knots, shape)
    at = source(np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1)).astype(np.float32)
    y, x = (down @ at[..., axis] @ across.T for axis in (0, 1))
    return cv2.remap(image, x, y, cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST)


@lru_cache(maxsize=64)
def _knots(size: int) -> tuple[Array, Array]:
    """Return the knots along a side, and the (size, KNOTS) weight of each for each pixel."""
    knots = np.linspace(0, max(size - 1, 1), KNOTS)
    weights = 1 - np.abs(np.arange(size)[:, None] - knots) / knots[1]
    return knots, weights.clip(0).astype(np.float32)
