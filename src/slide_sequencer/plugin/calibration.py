"""The scale and units at which a stack is drawn."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Layer

from slide_sequencer.stack import Stack

#: Without a calibration, the 3-D view draws a series this deep for its width.
NOMINAL_DEPTH = 0.6
#: A shorter series than this is drawn less deep, so that its sections still look thin.
NOMINAL_COUNT = 12


class Sizes(NamedTuple):
    """A voxel's size along z, y and x. By default nothing is known."""

    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    units: tuple[Any, ...] = ("pixel", "pixel", "pixel")

    @classmethod
    def of(cls, layer: Layer | None) -> "Sizes":
        """Return the sizes that a layer has now."""
        return cls(tuple(layer.scale), tuple(map(str, layer.units))) if layer else cls()

    def calibrated(self, stack: Stack, *, in_3d: bool = False) -> "Sizes":
        """Replace the sizes that the stack knows; in 3-D, make an unknown depth nominal."""
        scale, units = list(self.scale), list(self.units)
        for axis, size in enumerate((stack.spacing, stack.pixel_size, stack.pixel_size)):
            if size:
                scale[axis], units[axis] = size, "micrometer"
        if in_3d and not (stack.spacing and stack.pixel_size) and self.scale[0] == 1:
            series = stack.result.series
            width = max(max(section.shape) * series.scale(section) for section in series.sections)
            scale[0] = NOMINAL_DEPTH * width * scale[2] / max(len(series), NOMINAL_COUNT)
            units[0] = units[2]
        return Sizes(tuple(scale), tuple(units))


def resize_layers(layers: Iterable[Layer], old: Sizes, new: Sizes) -> None:
    """Stretch layers as their stack is stretched from one size to another."""
    ratio = np.divide(new.scale, old.scale)
    if old.units != new.units or not np.allclose(ratio, 1, rtol=1e-12, atol=0):
        for layer in layers:
            layer.units = new.units
            layer.scale, layer.translate = layer.scale * ratio, layer.translate * ratio
