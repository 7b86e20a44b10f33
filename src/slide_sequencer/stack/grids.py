"""Carry small pictures, such as masks, between a section's own grid and a reduced stack."""

import cv2
import numpy as np

from slide_sequencer.model import Array, SectionId
from slide_sequencer.readers.pyramid import whole
from slide_sequencer.stack.drawing import places
from slide_sequencer.stack.volume import Stack

#: A warp is followed at this many times wider steps than in drawing: about one for each node.
COARSER = 4


def onto_stack(stack: Stack, section: SectionId, picture: Array, *, smooth: bool = False) -> Array:
    """Lay an (M, N) picture that spans a section on a plane of a stack, with 0 around it."""
    transform, shape = stack.transform(section), stack.shape[1:3]
    zoom = np.divide(picture.shape, transform.shape)
    if smooth and (shrink := float(zoom.mean()) / transform.scale) > 1.5:
        picture = cv2.GaussianBlur(picture, (0, 0), shrink / 3)
    side = COARSER * max(shape)
    shown = places(lambda at: (transform.inverse(at) + 0.5) * zoom - 0.5, whole(shape), side)
    return cv2.remap(picture, shown, None, cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST)


def onto_section(stack: Stack, section: SectionId, plane: Array, shape: tuple[int, int]) -> Array:
    """Undo `onto_stack` for a picture of `shape`, by the nearest pixel."""
    transform = stack.transform(section)
    zoom, side = np.divide(transform.shape, shape), COARSER * max(shape)
    shown = places(lambda at: transform.forward((at + 0.5) * zoom - 0.5), whole(shape), side)
    return cv2.remap(plane, shown, None, cv2.INTER_NEAREST)
