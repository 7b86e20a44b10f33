"""The layers drawn on a stack, which follow its sections and are kept with its project."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes
from psygnal import Signal

from slide_sequencer.model import Array, Drawing, Work
from slide_sequencer.plugin.drawings import DrawingFollower
from slide_sequencer.plugin.geometry import Geometry
from slide_sequencer.plugin.labels import LabelsFollower
from slide_sequencer.plugin.layers import DRAWING

#: Vertices that are nearer than this many pixels have not moved; napari keeps shapes in float32.
STILL = 0.01
#: How the events of a layer begin that may change its drawing.
_CHANGES = (
    *("data", "set_data", "paint", "name", "opacity", "blending", "colormap", "features"),
    *("feature_defaults", "properties", "size", "symbol", "border_", "face_", "edge_", "current_"),
    *("translate", "affine"),
)

_Follower = DrawingFollower | LabelsFollower


class Followers:
    """The Points, Shapes and Labels layers of one series. `frame` is one of its image layers.

    Parameters
    ----------
    position
        Returns where the viewer's sliders are.

    Attributes
    ----------
    touched
        Emitted whenever the layers may have come to hold other drawings.
    """

    touched = Signal()

    def __init__(self, position: Callable[[], object]) -> None:
        self._position = position
        self._by_layer: dict[Layer, _Follower] = {}
        self._removed: dict[Layer, _Follower] = {}
        self._slices: dict[Layer, object] = {}
        self._frame: Image | None = None
        self._version = self._kept_version = 0

    @property
    def layers(self) -> list[Layer]:
        """The layers that have been taken."""
        return list(self._by_layer)

    @property
    def pending(self) -> bool:
        """Whether they were touched since the last `snapshot` that was taken up."""
        return self._version != self._kept_version

    @property
    def kept(self) -> dict[Layer, Drawing]:
        """The drawing that each layer was last found to hold."""
        return {layer: each.kept for layer, each in self._by_layer.items() if each.kept}

    def take(self, layer: Layer, frame: Image, geometry: Geometry) -> None:
        """Have a layer follow, if it can."""
        unplaced = np.allclose(_to_world(layer), np.eye(4))
        if unplaced and isinstance(layer, Labels) and layer.data.shape == frame.data.shape[:3]:
            # Labels from a file have lost their scale, but their shape says where they belong.
            layer.scale, layer.translate, layer.units = frame.scale, frame.translate, frame.units
        if not _can_follow(layer, frame):
            return
        kind = LabelsFollower if isinstance(layer, Labels) else DrawingFollower
        self._by_layer[layer] = follower = self._removed.pop(layer, None) or kind(layer)
        layer.events.connect(self._notice)
        if not isinstance(layer, Labels):
            layer.text.events.connect(self._touch)
        if drawing := layer.metadata.pop(DRAWING, None):
            follower.kept = drawing
            follower.resume(drawing, geometry)
        else:
            self._touch()

    def keep(self, layers: list[Layer], frame: Image | None) -> None:
        """Let go of every layer but these, and take their order."""
        self._frame = frame or self._frame
        before = self._by_layer
        self._by_layer = {layer: before[layer] for layer in layers if layer in before}
        for layer in before.keys() - self._by_layer.keys():
            self._removed[layer] = before[layer]
            self._slices.pop(layer, None)
            layer.events.disconnect(self._notice)
        if len(before) != len(self._by_layer):
            self._touch()

    def follows(self, layer: Layer, frame: Image) -> bool:
        """Whether a layer will follow the next change."""
        return layer in self._by_layer and _can_follow(layer, frame)

    def carry(self, old: Geometry, new: Geometry, frame: Image) -> list[Layer]:
        """Move the drawings while `frame` still shows `old`; return the layers that hid some."""
        hiding, self._removed = [], {}
        for layer, follower in self._by_layer.items():
            self._touch()
            if _can_follow(layer, frame):
                waiting = follower.waiting
                follower.carry(old, new, _to_stack(layer, frame))
                if follower.waiting > waiting:
                    hiding.append(layer)
        return hiding

    def snapshot(
        self, geometry: Geometry, take: Callable[[tuple[Drawing, ...]], object], *, last: bool
    ) -> tuple[Callable[[Work], Any], Callable[[Any], None]]:
        """Return the work that finds the layers' drawings, and the callback for its outcome.

        Parameters
        ----------
        take
            Gets the drawings, unless the layers are touched meanwhile.
        last
            The series is closing, so that layers removed a moment ago were not meant to be lost.
        """
        version, frame = self._version, self._frame
        followers = [*self._by_layer.values(), *(reversed(self._removed.values()) if last else ())]
        makers = [
            each.snapshot(geometry, _to_stack(each.layer, frame))
            if frame and _can_follow(each.layer, frame)
            else None
            for each in followers
        ]
        before = [each.kept for each in followers]

        def find(work: Work) -> list[Drawing | None]:
            found = (make and make(work) for make in makers)
            return [_changed(old, new) for old, new in zip(before, found, strict=True)]

        def deliver(drawings: Sequence[Drawing | None]) -> None:
            if version == self._version:
                self._kept_version, self._removed = version, {}
                for follower, drawing in zip(followers, drawings, strict=True):
                    follower.kept = drawing
                if frame:  # Without one, the project's drawings have had no layers yet.
                    take(tuple(filter(None, drawings)))

        return find, deliver

    def _notice(self, event: Any) -> None:
        if event.type == "set_data":
            # All that tells of the brush's own undo, but it also follows each step of the slider.
            seen, now = self._slices.get(event.source), self._position()
            self._slices[event.source] = now
            if seen not in (None, now):
                return
        if event.type.startswith(_CHANGES):
            self._touch()

    def _touch(self) -> None:
        self._version += 1
        self.touched.emit()


def _changed(old: Drawing | None, new: Drawing | None) -> Drawing | None:
    """Return the new drawing, or the old if there is no other or they differ only by rounding."""
    if old and new and replace(old, vertices=()) == replace(new, vertices=()):
        return old if np.allclose(old.vertices, new.vertices, rtol=0, atol=STILL) else new
    return new or old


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
