"""Label images, whose values name things and must never be mixed."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import cv2
import numpy as np

from slide_sequencer.model import Array, InputError, Region, Section
from slide_sequencer.readers import cache
from slide_sequencer.readers.display import preview
from slide_sequencer.readers.pyramid import Pyramid
from slide_sequencer.readers.scene import Level, Scene

#: A section is judged on a square of this side at full resolution, where it has most detail.
SAMPLE_SIDE = 384
#: The share of their neighbours that equal the pixels of the median label, at least. It is 0.67
#: in squares of 3 × 3 pixels that touch, and 0.5 in a scan that was enlarged twice.
LEAST_ALIKE = 0.6
#: A smooth ramp has flat patches too, but more values than this, which follow each other.
RAMP_VALUES, RAMP_SHARE = 24, 0.7
#: A scan that was enlarged by repeating its pixels has at least this many of them across a sample.
LEAST_REPEATED = 12

_BLANK = -1
_verdicts = cache.MemoryCache(2**16)


def read_labels(section: Section, labels: Sequence[bool], level: int, region: Region) -> Array:
    """Read as `Section.read` does, but reduce the channels with `labels` by leaving pixels out.

    The file's own reduced levels are not used for those, since they may hold means.
    """
    if level == 0 or not any(labels):
        return section.read(level, region)
    scene = Scene((Level(section.shape),), section.dtype, section.channels)
    key, lasting = f"{section.content} labels", section.path is not None
    picked = Pyramid(scene, section.read, key, lasting, labels=True).read(level, region)
    return picked if all(labels) else np.where(labels, picked, section.read(level, region))


def label_channels(section: Section) -> list[bool | None]:
    """Return whether each channel is piecewise constant; None if it is blank or unreadable."""
    with suppress(InputError):
        verdicts = _verdicts.get(section.content, partial(_judge, section))
        return [None if verdict == _BLANK else bool(verdict) for verdict in verdicts]
    return [None] * len(section.channels)


def is_piecewise_constant(plane: Array) -> bool:
    """Return whether the values of a 2-D image lie in flat patches with steps between them.

    Each value counts once, however many pixels have it. So even glass, saturation and scanner
    padding do not outweigh the scattered values of tissue. The commonest value is the background,
    which is nobody's neighbour, so that small and thin objects count as flat.
    """
    _, ranks, counts = np.unique(plane, return_inverse=True, return_counts=True)
    ranks, background = ranks.reshape(plane.shape), counts.argmax()
    pairs = np.hstack([np.reshape([r[:-1], r[1:]], (2, -1)) for r in (ranks, ranks.T)])
    pairs = pairs[:, (pairs != background).all(axis=0)]
    steps = np.abs(pairs[0] - pairs[1])
    unlike, neighbours = (
        np.delete(np.bincount(some.ravel(), minlength=len(counts)), background)
        for some in (pairs[:, steps > 0], pairs)
    )
    alike = 1 - unlike / np.maximum(neighbours, 1)
    ramp = len(counts) > RAMP_VALUES and np.sum(steps == 1) > RAMP_SHARE * np.count_nonzero(steps)
    return len(counts) == 1 or bool(np.median(alike) >= LEAST_ALIKE and not ramp)


def _is_enlarged_scan(plane: Array) -> bool:
    """Whether the flat patches of a 2-D image are only the repeated pixels of a scan.

    They then lie on one grid, and show the scan's many scattered values if each is taken once.
    Unlike numbered tiles, these recur.
    """
    for _ in range(2):
        starts = np.flatnonzero(np.r_[True, (plane[1:] != plane[:-1]).any(axis=1)])
        if len(starts) < LEAST_REPEATED or np.median(np.diff(starts)) < 2:
            return False
        plane = plane[starts].T
    values = np.unique(plane)
    numbered = len(values) == plane.size and (values % 1 == 0).all()
    return len(values) > RAMP_VALUES and not (numbered or is_piecewise_constant(plane))


def _judge(section: Section) -> Array:
    # The centre shows most scans for what they are, without the cost of a preview.
    verdicts = _judge_around(section, np.divide(section.shape, 2))
    if verdicts.any() and max(section.shape) > SAMPLE_SIDE:
        return _judge_around(section, _most_detailed(section))
    return verdicts


def _judge_around(section: Section, centre: Array) -> Array:
    """Return for each channel whether it is piecewise constant there, or `_BLANK`."""
    last = np.subtract(section.shape, SAMPLE_SIDE)
    top, left = np.minimum(centre - SAMPLE_SIDE / 2, last).clip(0).astype(int).tolist()
    sample = section.read(0, (slice(top, top + SAMPLE_SIDE), slice(left, left + SAMPLE_SIDE)))
    planes = np.moveaxis(sample, 2, 0)
    verdicts = [
        is_piecewise_constant(p) and not _is_enlarged_scan(p) if (p != p[0, 0]).any() else _BLANK
        for p in planes
    ]
    return np.array(verdicts, np.int8)


def _most_detailed(section: Section) -> Array:
    grey = preview(section).mean(axis=2, dtype=np.float32)
    zoom = max(section.shape) / max(grey.shape)
    # The root lets texture outweigh one strong edge, such as that of a scanner's padding.
    detail = cv2.blur(np.sqrt(np.abs(cv2.Laplacian(grey, -1))), (int(SAMPLE_SIDE / zoom) | 1,) * 2)
    return (np.array(np.unravel_index(detail.argmax(), detail.shape)) + 0.5) * zoom
