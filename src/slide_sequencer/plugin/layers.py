"""How a series looks as napari image layers."""

from typing import Any

import numpy as np
from napari.layers import Image

from slide_sequencer.plugin.calibration import Sizes
from slide_sequencer.plugin.planes import Planes
from slide_sequencer.project import Project
from slide_sequencer.stack.display import channel_display

LayerData = tuple[Any, dict[str, Any], str]

#: In the metadata of the stack's layers: their `Project`.
PROJECT = "slide_sequencer"
#: In the metadata of a layer that one of the docks manages, and that is left alone.
OVERLAY = "slide_sequencer_overlay"


def layer_data(planes: Planes, *, flat: bool = False) -> list[LayerData]:
    """Describe one layer for each channel, or one for colour. This reads a few previews.

    Parameters
    ----------
    flat
        Show a series of one section as a plain 2-D image.
    """
    stack, result = planes.stack, planes.stack.result
    shown = channel_display(stack)
    scale, units = Sizes().calibrated(stack)
    common = {
        "scale": scale[flat:],
        "units": units[flat:],
        "axis_labels": ("z", "y", "x")[flat:],
        "multiscale": True,
        "projection_mode": "none",
        "rgb": stack.rgb,
    }
    if stack.rgb or len(stack.channels) == 1:
        rendering = "minip" if stack.brightfield else "mip"
        blending = "translucent_no_depth"
        looks = [{"name": result.series.name, "rendering": rendering, "blending": blending}]
    else:
        looks = [
            {"name": f"{result.series.name} {c.name}", "colormap": color, "blending": "additive"}
            for c, (color, _) in zip(stack.channels, shown, strict=True)
        ]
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


def make_layers(project: Project) -> list[Image]:
    """Return the layers of `layer_data`. Any thread may: the first layer takes napari a while."""
    return [Image(data, **options) for data, options, _ in layer_data(Planes(project))]


def free_contrast(layer: Image) -> None:
    """Let a new layer's contrast slider go past its limits, which no keyword of napari does."""
    low, high = layer.contrast_limits
    top = 255 if layer.dtype == np.uint8 else high + (high - low)
    layer.contrast_limits_range = min(low, 0), max(top, high)
