"""Labels that follow their sections."""

import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels

from slide_sequencer.model import Array, Coat, Drawing, Plane, Work
from slide_sequencer.plugin import coats, properties
from slide_sequencer.plugin.geometry import Geometry
from slide_sequencer.readers.heirs import Heirs


class _Painting(NamedTuple):
    """The coats on one plane, and the checksum of what they look like in the layer."""

    coats: tuple[Coat, ...] = ()
    drawn: int | None = None


def drawn_labels(drawing: Drawing, geometry: Geometry) -> tuple[Array, dict[str, Any]]:
    """Return the data of a drawing's layer in a stack, and the keywords for its labels."""
    data = np.zeros(geometry.shape, drawing.properties["dtype"])
    for key, own in zip(drawing.planes, drawing.coats, strict=True):
        if key in geometry.positions:
            coats.draw(own, data[geometry.positions[key]], geometry.transform(key))
    return data, {"features": properties.to_table(drawing.properties["features"])}


class LabelsFollower:
    """Moves the planes of a Labels layer, and keeps those of absent sections.

    Attributes
    ----------
    kept
        The drawing that the layer was last found to hold.
    """

    def __init__(self, layer: Labels) -> None:
        self.layer = layer
        self.kept: Drawing | None = None
        self.waiting = 0
        self._paintings: dict[Plane, _Painting] = {}

    def resume(self, drawing: Drawing, geometry: Geometry) -> None:
        """Take up the drawing from which the layer was just made."""
        self._paintings = dict(zip(drawing.planes, map(_Painting, drawing.coats), strict=True))
        self._count_waiting(geometry)

    def carry(self, old: Geometry, new: Geometry, to_stack: Array) -> None:
        """Follow a change. The layer's data must be an array on the old stack's grid."""
        data = self.layer.data
        if data.shape != old.shape:  # Drawn on a layer that misreported its sections' sizes.
            return
        self._paintings = paintings = dict(self._paintings)  # A snapshot may still fill the old.
        all_alike, same_canvas = old.posed_like(new), old.shape[1:] == new.shape[1:]
        moved: dict[int, Array] = {}
        cleared, redrawn = [], {key for key in new.keys if key not in old.positions}
        for position, key in enumerate(old.keys):
            plane, target = data[position], new.positions.get(key, -1)
            if all_alike and target == position and old.shape == new.shape:
                continue
            if key not in paintings and not plane.any():
                continue
            stays_as_it_is = target >= 0 and old.transform(key) == new.transform(key)
            if stays_as_it_is and target == position and old.shape == new.shape:
                continue
            cleared.append(position)
            if stays_as_it_is and same_canvas:
                moved[target] = plane.copy()
            else:
                _absorb(paintings, key, plane, old)
                redrawn.add(key)
        self._bequeath(Heirs(old.stack.result.series, new.stack.result.series))

        self._count_waiting(new)
        redrawn &= paintings.keys() & new.positions.keys()
        if old.shape != new.shape:
            data = np.zeros(new.shape, data.dtype)
        elif cleared or redrawn:
            data[cleared] = 0
        else:
            return
        for target, plane in moved.items():
            data[target] = plane
        for key in redrawn:
            own, plane = paintings[key].coats, data[new.positions[key]]
            coats.draw(own, plane, new.transform(key))
            paintings[key] = _Painting(own, _checksum(plane))
        self._show(data)

    def snapshot(self, geometry: Geometry, to_stack: Array) -> Callable[[Work], Drawing]:
        """Return the function, for any thread, that makes a drawing of the layer.

        Its outcome is worthless if the layer was carried while it ran.
        """
        data, paintings, name = self.layer.data, self._paintings, self.layer.name
        style = properties.read_style(self.layer, "labels")
        style |= {"dtype": data.dtype.name, "features": properties.from_table(self.layer.features)}

        def make(work: Work) -> Drawing:
            for position, key in enumerate(geometry.keys if data.shape == geometry.shape else ()):
                work.report("Reading labels", position, len(data))
                if key in paintings or data[position].any():
                    _absorb(paintings, key, data[position], geometry)
            found = {key: own for key, (own, _) in dict(paintings).items() if own}
            return Drawing("labels", name, (*found,), coats=(*found.values(),), properties=style)

        return make

    def _bequeath(self, heirs: Heirs) -> None:
        paintings = self._paintings
        for key in list(filter(heirs.of, paintings)):
            for heir, part in heirs.coats(key, paintings.pop(key).coats):
                paintings[heir] = _Painting((*paintings.get(heir, _Painting()).coats, part))

    def _count_waiting(self, geometry: Geometry) -> None:
        painted = (key for key, painting in self._paintings.items() if painting.coats)
        self.waiting = sum(key not in geometry.positions for key in painted)

    def _show(self, data: Array) -> None:
        layer, mode, editable = self.layer, self.layer.mode, self.layer.editable
        layer.editable = False  # Clears the brush's undo history, which goes by position.
        layer.data = data
        layer.editable, layer.mode = editable, mode


def _absorb(paintings: dict[Plane, _Painting], key: Plane, plane: Array, at: Geometry) -> None:
    """Keep what was painted on a plane since it was drawn."""
    own, drawn = paintings.get(key, _Painting())
    if _checksum(plane) != drawn:
        plane = plane.copy()  # The user may be painting on it.
        own = coats.repainted(own, plane, at.transform(key))
        paintings[key] = _Painting(own, _checksum(plane))


def _checksum(plane: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(plane).data)
