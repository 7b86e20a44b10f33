"""Points and shapes that follow their sections."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Points, Shapes
from numpy.typing import ArrayLike

from slide_sequencer.model import Array, Drawing, Plane, Work
from slide_sequencer.plugin import properties
from slide_sequencer.plugin.geometry import ABSENT, Geometry
from slide_sequencer.readers.heirs import Heirs

#: What each point or shape has of its own, besides its vertices and features.
_LOOKS = {
    "points": ("size", "symbol", "border_width", "shown", "face_color", "border_color"),
    "shapes": ("shape_type", "edge_width", "z_index", "face_color", "edge_color"),
}


@dataclass(frozen=True, eq=False)
class _Items:
    """Points or shapes. `planes` and `vertices` go by vertex, and are as in `Drawing`."""

    planes: list[Plane | None]
    vertices: Array
    lengths: Array
    looks: dict[str, Array]
    features: pd.DataFrame

    @classmethod
    def of(cls, drawing: Drawing) -> "_Items":
        lengths = np.array(drawing.lengths or [1] * len(drawing.on), int)
        planes, saved = [*drawing.planes, None], drawing.properties
        looks = {name: np.array(saved["looks"][name]) for name in _LOOKS[drawing.kind]}
        return cls(
            [planes[place] for place in drawing.on],
            np.reshape(drawing.vertices, (-1, 3)),
            lengths,
            {n: np.broadcast_to(v, (len(lengths), *v.shape[1:])) for n, v in looks.items()},
            properties.to_table(saved["features"]).reindex(range(len(lengths))),
        )

    def __len__(self) -> int:
        return len(self.lengths)

    def __add__(self, other: "_Items") -> "_Items":
        if not len(self) or not len(other):
            return self if len(self) else other
        return _Items(
            self.planes + other.planes,
            np.concatenate([self.vertices, other.vertices]),
            np.concatenate([self.lengths, other.lengths]),
            {name: np.concatenate([own, other.looks[name]]) for name, own in self.looks.items()},
            pd.concat([self.features, other.features], ignore_index=True),
        )

    def take(self, rows: Array) -> "_Items":
        lengths = self.lengths[rows]
        skipped = np.cumsum(self.lengths)[rows] - np.cumsum(lengths)
        picks = np.arange(lengths.sum()) + np.repeat(skipped, lengths)
        return _Items(
            [self.planes[pick] for pick in picks.tolist()],
            self.vertices[picks],
            lengths,
            {name: values[rows] for name, values in self.looks.items()},
            self.features.iloc[rows].reset_index(drop=True),
        )

    def absent(self, geometry: Geometry) -> Array:
        """Return whether each item has a vertex on a plane that the stack lacks."""
        return self.having(geometry.find(self.planes) == ABSENT)

    def having(self, flags: ArrayLike) -> Array:
        """Return whether each item has a vertex with a flag."""
        return np.bincount(np.repeat(np.arange(len(self)), self.lengths), flags, len(self)) > 0

    def data(self, kind: str, geometry: Geometry, to_stack: Array) -> Any:
        """Return the vertices as a layer takes them."""
        at = _apply(np.linalg.inv(to_stack), geometry.from_sections(self.planes, self.vertices))
        return at if kind == "points" else np.split(at, np.cumsum(self.lengths))[:-1]

    def inherited(self, heirs: Heirs) -> "_Items":
        """Move what is on sections that were split or regrouped to their heirs."""
        if not any(map(heirs.of, set(self.planes))):
            return self
        planes, vertices = heirs.vertices(self.planes, self.vertices, self.lengths)
        return replace(self, planes=planes, vertices=vertices)


def drawn_items(drawing: Drawing, geometry: Geometry) -> tuple[Any, dict[str, Any]]:
    """Return the data of a drawing's layer in a stack, and the keywords for its items."""
    items = _Items.of(drawing)
    items = items.take(np.flatnonzero(~items.absent(geometry)))
    options: dict[str, Any] = {"ndim": 3, "features": items.features}
    if not len(items):
        return None, options
    looks = {name: _settable(drawing.kind, values) for name, values in items.looks.items()}
    return items.data(drawing.kind, geometry, np.diag([*drawing.scale, 1])), options | looks


class DrawingFollower:
    """Moves the items of a Points or Shapes layer, and keeps those of absent sections.

    Attributes
    ----------
    kept
        The drawing that the layer was last found to hold.
    """

    def __init__(self, layer: Points | Shapes) -> None:
        self.layer = layer
        self.kind: Any = "points" if isinstance(layer, Points) else "shapes"
        self.kept: Drawing | None = None
        self._waiting: _Items | None = None
        self._rows = np.empty(0, int)  # of those that wait, among all items

    @property
    def waiting(self) -> int:
        """How many items are out of the layer until their section returns."""
        return len(self._rows)

    def resume(self, drawing: Drawing, geometry: Geometry) -> None:
        """Take up the drawing from which the layer was just made."""
        self._put_by(_Items.of(drawing), geometry)

    def carry(self, old: Geometry, new: Geometry, to_stack: Array) -> None:
        """Follow a change; `to_stack` is the 4 × 4 map from the layer's data to the stack's."""
        if not len(self.layer.data) and not self.waiting:
            return
        before, waited = self._vertices(), self._rows
        if (moved := old.reordered(_apply(to_stack, before), new)) is not None:
            self._move(before, _apply(np.linalg.inv(to_stack), moved))
            return
        heirs = Heirs(old.stack.result.series, new.stack.result.series)
        items = self._put_by(self._read(old, to_stack).inherited(heirs), new)
        data = items.data(self.kind, new, to_stack)
        if not np.array_equal(waited, self._rows):
            self._write(data, items)
        elif len(items):
            self._move(before, data if self.kind == "points" else np.concatenate(data))

    def snapshot(self, geometry: Geometry, to_stack: Array) -> Callable[[Work], Drawing]:
        """Copy the layer, and return the function, for any thread, that makes a drawing of it."""
        read, name = self._read(geometry, to_stack), self.layer.name
        style = properties.read_style(self.layer, self.kind)
        scale = tuple(np.linalg.norm(to_stack[:3, :3], axis=0).round(9).tolist())

        def make(work: Work) -> Drawing:
            items = read.take(np.flatnonzero(~read.having(~np.isfinite(read.vertices).all(axis=1))))
            places = {p: i for i, p in enumerate(filter(None, dict.fromkeys(items.planes)))}
            looks = {k: v[:1] if (v == v[:1]).all() else v for k, v in items.looks.items()}
            features = properties.from_table(items.features)
            return Drawing(
                self.kind,
                name,
                tuple(places),
                tuple(items.vertices.round(9).ravel().tolist()),
                tuple(places[plane] if plane else -1 for plane in items.planes),
                tuple(items.lengths.tolist()) if self.kind == "shapes" else (),
                scale=scale,
                properties={**style, "looks": properties.plain(looks), "features": features},
            )

        return make

    def _vertices(self) -> Array:
        data = self.layer.data
        return np.concatenate([np.empty((0, 3)), *([data] if self.kind == "points" else data)])

    def _move(self, before: Array, after: Array) -> None:
        """Give the items new vertices, with no error of rounding in those that stay."""
        still = np.abs(after - before) <= 1e-9
        after[still] = before[still]
        if not still.all():
            ends = np.cumsum(self._lengths())[:-1]
            self.layer.data = after if self.kind == "points" else np.split(after, ends)

    def _lengths(self) -> Array:
        data = self.layer.data
        return (
            np.ones(len(data), int) if self.kind == "points" else np.array([*map(len, data)], int)
        )

    def _read(self, geometry: Geometry, to_stack: Array) -> _Items:
        """Return the layer's items, with those that wait back in their rows."""
        layer, count = self.layer, len(self.layer.data)
        looks = {name: np.array(getattr(layer, name)) for name in _LOOKS[self.kind]}
        items = _Items(
            *geometry.to_sections(_apply(to_stack, self._vertices())),
            self._lengths(),
            {
                name: _texts(v) if v.dtype == object else np.nan_to_num(v)
                for name, v in looks.items()
            },
            layer.features.reset_index(drop=True).reindex(range(count)).copy(),
        )
        if self._waiting is None:
            return items
        before = np.minimum(self._rows - np.arange(self.waiting), count)
        order = np.insert(np.arange(count), before, count + np.arange(self.waiting))
        return (items + self._waiting).take(order)

    def _put_by(self, items: _Items, geometry: Geometry) -> _Items:
        """Keep the items that are not in a stack, and return the rest."""
        absent = items.absent(geometry)
        self._rows = np.flatnonzero(absent)
        self._waiting = items.take(self._rows) if self.waiting else None
        return items.take(np.flatnonzero(~absent)) if self.waiting else items

    def _write(self, data: Any, items: _Items) -> None:
        layer, defaults = self.layer, self.layer.feature_defaults.copy()
        layer.selected_data = set()
        if self.kind == "shapes":
            data = list(zip(data, items.looks["shape_type"].tolist(), strict=True))
        layer.data = data
        if not len(items):
            return
        if len(items.features.columns):
            layer.features = items.features
            if list(defaults.columns) == list(items.features.columns):
                layer.feature_defaults = defaults
        for name, values in items.looks.items():
            # Colours that are mapped from features are set already.
            if name != "shape_type" and getattr(layer, f"{name}_mode", "direct") == "direct":
                setattr(layer, name, _settable(self.kind, values))


def _texts(members: Array) -> Array:
    """Return the members of an enumeration as text, asking each for its own only once."""
    identities = np.fromiter(map(id, members), np.uintp, len(members))
    _, first, same = np.unique(identities, return_index=True, return_inverse=True)
    return members[first].astype(str)[same]


def _settable(kind: str, values: Array) -> Any:
    return values if kind == "points" or values.ndim > 1 else values.tolist()


def _apply(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]
