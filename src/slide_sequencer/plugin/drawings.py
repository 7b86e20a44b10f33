"""Points and shapes that follow their sections."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Points, Shapes

from slide_sequencer.model import Array
from slide_sequencer.plugin.geometry import Geometry, PlaneKey

#: What each point or shape has of its own, besides its vertices and features.
_LOOKS = {
    "points": ("size", "symbol", "border_width", "shown", "face_color", "border_color"),
    "shapes": ("shape_type", "edge_width", "z_index", "face_color", "edge_color"),
}


class _Waiting(NamedTuple):
    """A point or shape whose section is not in the stack; `vertices` are in its pixels."""

    row: int
    planes: list[PlaneKey | None]
    vertices: Array
    looks: dict[str, Any]
    features: Any


class DrawingFollower:
    """Moves the items of a Points or Shapes layer, and keeps those of absent sections."""

    def __init__(self, layer: Points | Shapes) -> None:
        self.layer = layer
        self._points = isinstance(layer, Points)
        self._looks = _LOOKS["points" if self._points else "shapes"]
        self._waiting: list[_Waiting] = []

    @property
    def waiting(self) -> int:
        """How many items are out of the layer until their section returns."""
        return len(self._waiting)

    def carry(self, old: Geometry, new: Geometry, to_stack: Array) -> None:
        """Follow a change; `to_stack` is the 4 × 4 map from the layer's data to the stack's."""
        data, from_stack = self.layer.data, np.linalg.inv(to_stack)
        if not len(data) and not self._waiting:
            return
        before = np.asarray(data if self._points else np.concatenate([np.empty((0, 3)), *data]))
        ends = np.cumsum([0, *([1] * len(data) if self._points else map(len, data))])
        planes, local = old.to_sections(_apply(to_stack, before))
        after = _apply(from_stack, new.from_sections(planes, local))
        still = np.isclose(after, before, rtol=0, atol=1e-9)
        after[still] = before[still]

        rows = np.searchsorted(ends, np.flatnonzero(np.isnan(after[:, 0])), side="right") - 1
        leaving = sorted(set(rows.tolist()))
        returning = [item for item in self._waiting if new.holds(item.planes)]
        if not leaving and not returning:
            if not still.all():
                self.layer.data = after if self._points else np.split(after, ends[1:-1])
            return

        looks, features = self._read_looks(), self.layer.features
        items = [
            (after[start:stop], {name: looks[name][row] for name in looks}, (features, row))
            for row, (start, stop) in enumerate(pairwise(ends))
        ]
        self._waiting = [item for item in self._waiting if not new.holds(item.planes)]
        for row in leaving:
            own = slice(ends[row], ends[row + 1])
            self._waiting.append(
                _Waiting(row, planes[own], local[own], items[row][1], features.iloc[[row]])
            )
        for row in reversed(leaving):
            del items[row]
        for item in sorted(returning, key=lambda item: item.row):
            vertices = _apply(from_stack, new.from_sections(item.planes, item.vertices))
            items.insert(item.row, (vertices, item.looks, (item.features, 0)))
        self._write(items)

    def _read_looks(self) -> dict[str, Any]:
        return {name: list(getattr(self.layer, name)) for name in self._looks}

    def _write(self, items: list[tuple[Array, dict[str, Any], tuple[Any, int]]]) -> None:
        import pandas as pd  # napari's own type for features

        layer, defaults = self.layer, self.layer.feature_defaults.copy()
        layer.selected_data = set()
        if self._points:
            layer.data = np.concatenate([np.empty((0, 3)), *(item[0] for item in items)])
        else:
            layer.data = [(vertices, looks["shape_type"]) for vertices, looks, _ in items]
        if not items:
            return
        if len(layer.features.columns):
            tables = {id(table): table for _, _, (table, _) in items}
            joined = pd.concat(tables.values(), keys=list(tables))
            starts = dict(zip(tables, np.cumsum([0, *map(len, tables.values())]), strict=False))
            picks = [starts[id(table)] + row for _, _, (table, row) in items]
            layer.features = joined.iloc[picks].reset_index(drop=True)
            layer.feature_defaults = defaults
        for name in self._direct_looks():
            values = [looks[name] for _, looks, _ in items]
            setattr(layer, name, np.array(values) if self._points or "color" in name else values)

    def _direct_looks(self) -> Iterable[str]:
        """Leave out what is set already: the shapes' types, and colours mapped from features."""
        for name in self._looks:
            if name != "shape_type" and getattr(self.layer, f"{name}_mode", "direct") == "direct":
                yield name


def _apply(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]
