"""The names and colours of a series' image layers, to and from its settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image
from napari.utils.colormaps import AVAILABLE_COLORMAPS

from slide_sequencer.model import Look, Result, Settings
from slide_sequencer.model.looks import look_keys
from slide_sequencer.stack import Stack
from slide_sequencer.stack.display import stack_colors


def layer_looks(stack: Stack) -> list[dict[str, Any]]:
    """Return the name and colour map of each layer."""
    result, channels = stack.result, stack.pixel_type.channels
    if stack.rgb:
        return [{"name": result.name}]
    options, colors = [], stack_colors(stack)
    for key, channel, color in zip(look_keys(channels), channels, colors, strict=True):
        look, alone = result.settings.looks.get(key, Look()), len(channels) == 1
        name = result.name if alone else look.name or f"{result.series.name} {channel.name}"
        colormap = "gray" if alone and not look.color else color
        known = look.colormap in AVAILABLE_COLORMAPS
        options.append({"name": name, "colormap": look.colormap if known else colormap})
    return options


def with_name(settings: Settings, stack: Stack, channel: int, name: str) -> Settings:
    """Return settings with a layer's name. That of a series' only layer names the series too."""
    if stack.rgb or len(stack.channels) == 1:
        settings = replace(settings, name=None if name == stack.result.series.name else name)
        return settings if stack.rgb else _with_look(settings, stack, 0, name=settings.name)
    return _with_look(settings, stack, channel, name=name)


def with_colormap(settings: Settings, stack: Stack, channel: int, layer: Image) -> Settings:
    """Return settings with a layer's colour map, and the colour of its highest values."""
    if stack.rgb:
        return settings
    top = np.rint(layer.colormap.colors[-1, :3] * 255).astype(np.uint8)
    color = f"#{top.tobytes().hex()}" if top.any() else "#ffffff"  # Black would show nothing.
    if len(stack.channels) == 1 and layer.colormap.name == "gray":
        return _with_look(settings, stack, 0, color=None, colormap=None)
    return _with_look(settings, stack, channel, color=color, colormap=layer.colormap.name)


def in_colors_of(result: Result, layers: Sequence[Image]) -> Result:
    """Return a result that was just read from a stack's layers, with their colours."""
    stack, settings = Stack(result), result.settings
    if len(layers) == len(stack.channels) and layers[0].ndim == 3:
        for channel, layer in enumerate(layers):
            settings = with_colormap(settings, stack, channel, layer)
    return replace(result, settings=settings)


def _with_look(settings: Settings, stack: Stack, channel: int, **changes: Any) -> Settings:
    key = look_keys(stack.pixel_type.channels)[channel]
    looks = {**settings.looks, key: replace(settings.looks.get(key, Look()), **changes)}
    return replace(settings, looks={key: look for key, look in looks.items() if look != Look()})
