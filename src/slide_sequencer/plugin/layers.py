"""How a series looks as napari image layers."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image

from slide_sequencer.model import InputError, Section
from slide_sequencer.plugin.calibration import Sizes
from slide_sequencer.plugin.planes import Planes
from slide_sequencer.project import Project
from slide_sequencer.readers import channel_colors, display_range, preview
from slide_sequencer.tissue.background import find_padding, glass_lightness, to_grey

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
    sections = result.sections
    complete = [section for section in sections if section.channels == stack.channels]
    ranges = display_range(complete or sections)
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
        rendering = "minip" if _is_brightfield(sections) else "mip"
        blending = "translucent_no_depth"
        looks = [{"name": result.series.name, "rendering": rendering, "blending": blending}]
    else:
        colors = channel_colors(replace(sections[0], channels=stack.channels))
        looks = [
            {"name": f"{result.series.name} {c.name}", "colormap": color, "blending": "additive"}
            for c, color in zip(stack.channels, colors, strict=True)
        ]
    return [
        (
            planes.levels(None if stack.rgb else index, flat=flat),
            {
                **common,
                **look,
                "contrast_limits": ranges[min(index, len(ranges) - 1)],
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


def _is_brightfield(sections: list[Section]) -> bool:
    """Whether the glass is lighter than the tissue, judged on three sections."""
    lightness = []
    for quarter in (1, 2, 3):
        section = sections[quarter * len(sections) // 4]
        with suppress(InputError):
            grey = to_grey(preview(section), rgb=section.rgb)
            lightness.append(glass_lightness(grey, find_padding(grey)[1]))
    return bool(lightness and np.median(lightness) > 0.5)
