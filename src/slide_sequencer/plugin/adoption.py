"""Image layers that the plugin did not open, as a series."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Layer

from slide_sequencer.model import Channel, InputError, Section, Series
from slide_sequencer.plugin.layers import OVERLAY
from slide_sequencer.plugin.planes import planes_of
from slide_sequencer.readers import add_sections, read_series, reopen


def is_foreign(layer: Layer) -> bool:
    """Whether a layer is an image that shows no project."""
    if not isinstance(layer, Image) or layer.metadata.get(OVERLAY):
        return False
    return layer.ndim == 2 or planes_of(layer.data) is None


def layers_to_adopt(selected: Sequence[Image], foreign: Sequence[Image]) -> list[Image]:
    """Return the layers that a selection stands for, in the viewer's order.

    One 2-D layer stands for all of them, and one channel of a stack for all its channels.

    Raises
    ------
    InputError
        If the selection is no series.
    """
    first = selected[0]
    for layer in selected:
        if layer.ndim > 3:
            raise InputError(
                f"The layer “{layer.name}” has {layer.ndim} axes, and a series has 3. Open its "
                "file with Slide Sequencer, or split its channels with Split Stack."
            )
        if layer.ndim != first.ndim or (layer.ndim == 3 and not _same_grid(layer, first)):
            raise InputError(
                f"The layers “{first.name}” and “{layer.name}” do not make one series. "
                "Select one stack, or several 2-D images."
            )
    if first.ndim == 3:
        alike = [layer for layer in foreign if _same_grid(layer, first)]
        channels = len(selected) == 1 and all(layer.blending == "additive" for layer in alike[1:])
        return alike if channels else list(selected)
    layers = list(selected) if len(selected) > 1 else [i for i in foreign if i.ndim == 2]
    if len({id(planes_of(layer.data) or layer) for layer in layers}) < 2:
        raise InputError(
            f"The layer “{first.name}” is a single image, not a series. "
            "Open the other sections too, or their folder."
        )
    return layers


def adopt(layers: Sequence[Image]) -> Series:
    """Read layers as a series. Those that still show their files are read from the files.

    That gives the sections their names and calibration, and lets the work be saved and reopened.
    """
    if layers[0].ndim == 2:
        return _from_images(layers)
    layer = layers[0]
    if len(layers) == 1 and layer.source.path:
        with suppress(InputError):
            series = read_series(layer.source.path, group_channels=False, name=layer.name)
            stack = _levels(layer)[0]
            middle = len(series) // 2
            if len(series) == stack.shape[0] and _shows(stack[middle], series.sections[middle]):
                return series
    return read_stack(layers)


def read_stack(layers: Sequence[Image]) -> Series:
    """Read the arrays of one stack, or of one stack for each channel."""
    layer = layers[0]
    options = {
        "name": layer.name,
        "multiscale": True,
        "pixel_size": _micrometres(layer, -1),
        "pixel_height": _micrometres(layer, -2),
        "spacing": _micrometres(layer, 0),
    }
    if len(layers) == 1:
        return read_series(_levels(layer), rgb=layer.rgb, **options)
    levels = [_stacked(arrays) for arrays in zip(*map(_levels, layers), strict=False)]
    series = read_series(levels, rgb=False, channel_axis=1, **options)
    channels = tuple(Channel(layer.name) for layer in layers)
    return replace(series, sections=tuple(replace(s, channels=channels) for s in series.sections))


def _from_images(layers: Sequence[Image]) -> Series:
    own = [planes_of(layer.data) for layer in layers]
    paths = [layer.source.path for layer in layers]
    if all(paths):
        with suppress(InputError):
            if all(own):
                return read_series(list(dict.fromkeys(paths)))
            series = reopen((Path(path), "") for path in paths)
            shapes = [_levels(layer)[0].shape[:2] for layer in layers]
            alike = shapes == [section.shape for section in series.sections]
            if alike and _shows(_levels(layers[0])[0], series.sections[0]):
                return series
    sections = [
        read_series(
            [_levels(layer)[0]],
            name=layer.name,
            names=[layer.name],
            rgb=layer.rgb,
            pixel_size=_micrometres(layer, -1),
            pixel_height=_micrometres(layer, -2),
        ).sections[0]
        for layer in layers
    ]
    return add_sections(Series("Sections", ()), sections)


def _shows(plane: Any, section: Section) -> bool:
    if section.problem:
        return False
    try:
        shown = np.atleast_3d(np.asarray(plane))[..., : len(section.channels)]
    except ValueError:  # napari's own reader fails on a folder of several sizes.
        return True
    return np.array_equal(shown, section.read(), equal_nan=True)


def _levels(layer: Image) -> list[Any]:
    return list(layer.data) if layer.multiscale else [layer.data]


def _same_grid(a: Image, b: Image) -> bool:
    if a is b:
        return True
    same = a.data.shape == b.data.shape and np.array_equal(a.scale, b.scale)
    return same and not a.rgb and not b.rgb


def _stacked(arrays: Sequence[Any]) -> Any:
    if all(type(array) is np.ndarray for array in arrays):
        return np.stack(arrays, axis=1)
    import dask.array

    return dask.array.stack([dask.array.asarray(array) for array in arrays], axis=1)


def _micrometres(layer: Image, axis: int) -> float | None:
    step = abs(float(layer.scale[axis])) * layer.units[axis]
    return float(step.to("micrometer").magnitude) if step.check("[length]") else None
