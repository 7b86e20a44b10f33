"""A reduced stack that is continuous between its sections, for the 3-D view and for cuts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.readers.resample import cast
from slide_sequencer.stack.solid import blend, blending
from slide_sequencer.tissue.morphology import blur

#: About this many values are interpolated at once, which keeps other threads running.
CHUNK = 1_000_000
#: For a cut, sections are blurred over this share of their spacing, and at most this of their side.
STREAK = 1 / 9, 1 / 200


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """Reads like a (planes, rows, columns, channels) array, and interpolates what is read.

    Attributes
    ----------
    values : (K, rows, columns, channels) array
        The sections. Where there are `distances`, their tissue is continued as by `continued`.
    depths : (K,) array
        Their positions, counted from 0.
    length, planes
        The positions in the stack, and the planes that span them here.
    labels
        For each channel, whether to take the nearest section in place of interpolating.
    distances : (K, rows, columns) array
        As from `signed_distance`. Outside the outline is the `ground`.
    ground : (channels,) array
    edge
        The pixels over which the tissue fades into the ground.
    smoothing, softness
        The positions over which the outline, and the values, are smoothed along the stack.
    """

    values: Array
    depths: Array
    length: int
    planes: int
    labels: tuple[bool, ...]
    distances: Array | None = None
    ground: Array | float = 0
    edge: float = 1
    smoothing: float = 0
    softness: float = 0

    @property
    def shape(self) -> tuple[int, ...]:
        """Planes, rows, columns and channels."""
        return self.planes, *self.values.shape[1:]

    def __getitem__(self, key: tuple[Any, ...]) -> Array:
        """Read with an integer or a slice for each of the first axes."""
        planes, rows, columns, channels = (*key, *[slice(None)] * 4)[:4]
        wanted = np.arange(self.planes)[planes]
        one = not isinstance(channels, slice)
        if not isinstance(channels, slice):
            channels = slice(channels, channels + 1 or None)
        values, labels = self.values[:, rows, columns, channels], self.labels[channels]
        ground = np.broadcast_to(self.ground, len(self.labels))[channels].astype(np.float32)
        block = np.empty((wanted.size, *values.shape[1:]), values.dtype)
        step = CHUNK // max(1, values[0].size) + 1
        for start in range(0, wanted.size, step):
            some = wanted.reshape(-1)[start : start + step]
            mixed = blend(self._value_weights[some], values)
            if self.distances is not None:
                distance = blend(self._outline_weights[some], self.distances[:, rows, columns])
                cover = (distance / self.edge + 0.5).clip(0, 1)[..., None]
                mixed = (mixed - ground) * cover + ground
            if any(labels):
                mixed, nearest = cast(mixed, block.dtype), self._value_weights[some].argmax(axis=1)
                block[start : start + step] = np.where(labels, values[nearest], mixed)
            else:
                block[start : start + step] = cast(mixed, block.dtype)
        return block.reshape(wanted.shape + block.shape[1:])[..., 0 if one else slice(None)]

    @cached_property
    def _wanted(self) -> Array:
        return (np.arange(self.planes) + 0.5) * self.length / self.planes - 0.5

    @cached_property
    def _value_weights(self) -> Array:
        return blending(self.depths, self._wanted, self.softness)

    @cached_property
    def _outline_weights(self) -> Array:
        return blending(self.depths, self._wanted, self.smoothing)


def without_streaks(plane: Array, spacing: float) -> Array:
    """Blur the grain of an (M, N, C) plane that the next one, `spacing` pixels on, cannot share.

    A cut would draw each such speck out into a streak as long as the spacing.
    """
    sigma = min(STREAK[0] * spacing, STREAK[1] * max(plane.shape[:2]))
    if sigma < 0.5:
        return plane
    channels = (blur(channel.astype(np.float32), sigma) for channel in np.moveaxis(plane, 2, 0))
    return cast(np.dstack([*channels]), plane.dtype)


def continued(plane: Array, distance: Array, inset: float) -> Array:
    """Continue a plane's tissue over its glass, so that none blends into a larger neighbour.

    Parameters
    ----------
    plane : (M, N, C) array
    distance : (M, N) array
        As from `signed_distance`.
    inset
        The values are taken from this many pixels inside the outline, where there are such.
    """
    outside = distance <= min(inset, distance.max() / 2)
    if outside.all() or not outside.any():
        return plane
    _, source = cv2.distanceTransformWithLabels(
        outside.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return plane[~outside].take(source - 1, axis=0)
