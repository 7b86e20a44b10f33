"""How a series looks as napari image layers."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from napari.layers import Image, Layer

from slide_sequencer.model import Drawing, InputError
from slide_sequencer.plugin.calibration import Sizes
from slide_sequencer.plugin.drawings import drawn_items
from slide_sequencer.plugin.geometry import Geometry
from slide_sequencer.plugin.labels import drawn_labels
from slide_sequencer.plugin.looks import layer_looks
from slide_sequencer.plugin.planes import Planes
from slide_sequencer.plugin.properties import style_options
from slide_sequencer.project import Project
from slide_sequencer.stack import Stack
from slide_sequencer.stack.display import channel_display

LayerData = tuple[Any, dict[str, Any], str]

#: In the metadata of the stack's layers: their `Project`.
PROJECT = "slide_sequencer"
#: In the metadata of a layer that one of the docks manages, and that is left alone.
OVERLAY = "slide_sequencer_overlay"
#: In the metadata of a layer that is made from a `Drawing`, until a series has taken it up.
DRAWING = "slide_sequencer_drawing"


def layer_data(planes: Planes, *, flat: bool = False) -> list[LayerData]:
    """Describe one layer for each channel, or one for colour. This reads a few previews.

    Parameters
    ----------
    flat
        Show a series of one section as a plain 2-D image.
    """
    stack = planes.stack
    shown = channel_display(stack)
    scale, units = Sizes().calibrated(stack)
    common: dict[str, Any] = {
        "scale": scale[flat:],
        "units": units[flat:],
        "axis_labels": ("z", "y", "x")[flat:],
        "multiscale": True,
        "projection_mode": "none",
        "rgb": stack.rgb,
    }
    looks = layer_looks(stack)
    if len(looks) == 1:
        rendering = "minip" if stack.brightfield else "mip"
        common |= {"rendering": rendering, "blending": "translucent_no_depth"}
    else:
        common["blending"] = "additive"
    return [
        (
            planes.levels(None if stack.rgb else index, flat=flat),
            {
                **common,
                **look,
                "contrast_limits": shown[index].limits,
                "metadata": {} if flat else {PROJECT: planes.project},
            },
            "image",
        )
        for index, look in enumerate(looks)
    ]


def drawing_data(drawing: Drawing, stack: Stack, sizes: Sizes) -> LayerData:
    """Describe the layer that shows a drawing on a stack whose layers have these sizes."""
    drawn = drawn_labels if drawing.kind == "labels" else drawn_items
    with _readable(drawing.name):
        data, options = drawn(drawing, Geometry(stack))
        options |= style_options(drawing.properties, drawing.kind)
    options |= {"scale": np.multiply(sizes.scale, drawing.scale), "units": sizes.units}
    return data, {**options, "name": drawing.name, "metadata": {DRAWING: drawing}}, drawing.kind


def project_data(project: Project) -> list[LayerData]:
    """Describe a project's image layers, and above them its drawings."""
    planes = Planes(project)
    sizes = Sizes().calibrated(planes.stack)
    drawings = [drawing_data(each, planes.stack, sizes) for each in project.result.drawings]
    return layer_data(planes) + drawings


def make_layer(described: LayerData) -> Layer:
    """Return a described layer. Any thread may: the first layer takes napari a while."""
    with _readable(described[1]["name"]) if DRAWING in described[1]["metadata"] else nullcontext():
        return Layer.create(*described)


def make_layers(project: Project) -> list[Layer]:
    """Return the layers of `project_data`."""
    return list(map(make_layer, project_data(project)))


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"The layer “{name}” in the project file is damaged: {error}") from error


def free_contrast(layer: Image) -> None:
    """Let a new layer's contrast slider go past its limits, which no keyword of napari does."""
    low, high = layer.contrast_limits
    top = 255 if layer.dtype == np.uint8 else high + (high - low)
    layer.contrast_limits_range = min(low, 0), max(top, high)
