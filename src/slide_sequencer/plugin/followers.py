"""The layers drawn on a stack, which follow its sections."""

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes

from slide_sequencer.model import Array
from slide_sequencer.plugin.drawings import DrawingFollower
from slide_sequencer.plugin.geometry import Geometry
from slide_sequencer.plugin.labels import LabelsFollower


class Followers:
    """The Points, Shapes and Labels layers of one series. `frame` is one of its image layers."""

    def __init__(self) -> None:
        self._by_layer: dict[Layer, DrawingFollower | LabelsFollower] = {}

    @property
    def layers(self) -> list[Layer]:
        """The layers that have been taken."""
        return list(self._by_layer)

    def take(self, layer: Layer, frame: Image) -> None:
        """Have a layer follow, if it can."""
        unplaced = np.allclose(_to_world(layer), np.eye(4))
        if unplaced and isinstance(layer, Labels) and layer.data.shape == frame.data.shape[:3]:
            # Labels from a file have lost their scale, but their shape says where they belong.
            layer.scale, layer.translate, layer.units = frame.scale, frame.translate, frame.units
        if _can_follow(layer, frame):
            kind = LabelsFollower if isinstance(layer, Labels) else DrawingFollower
            self._by_layer[layer] = kind(layer)

    def keep(self, layers: list[Layer]) -> None:
        """Let go of every layer but these."""
        self._by_layer = {k: follower for k, follower in self._by_layer.items() if k in layers}

    def follows(self, layer: Layer, frame: Image) -> bool:
        """Whether a layer will follow the next change."""
        return layer in self._by_layer and _can_follow(layer, frame)

    def carry(self, old: Geometry, new: Geometry, frame: Image) -> list[Layer]:
        """Move the drawings while `frame` still shows `old`; return the layers that hid some."""
        hiding = []
        for layer, follower in self._by_layer.items():
            if _can_follow(layer, frame):
                waiting = follower.waiting
                follower.carry(old, new, _to_stack(layer, frame))
                if follower.waiting > waiting:
                    hiding.append(layer)
        return hiding


def _can_follow(layer: Layer, frame: Image) -> bool:
    if layer.ndim != 3 or not isinstance(layer, Labels):
        return layer.ndim == 3 and isinstance(layer, Points | Shapes)
    data = layer.data
    in_memory = type(data) is np.ndarray and data.flags.writeable
    on_grid = data.shape == frame.data.shape[:3] and np.allclose(_to_stack(layer, frame), np.eye(4))
    return in_memory and on_grid


def _to_stack(layer: Layer, frame: Image) -> Array:
    return np.linalg.inv(_to_world(frame)) @ _to_world(layer)


def _to_world(layer: Layer) -> Array:
    origin, *ends = (np.array(layer.data_to_world(point)) for point in np.eye(4, 3, -1))
    matrix = np.eye(4)
    matrix[:3] = np.transpose([*(end - origin for end in ends), origin])
    return matrix
