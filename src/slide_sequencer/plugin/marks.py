"""Tables of points and QuPath's objects as Points and Shapes on a stack."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Layer

from slide_sequencer.mapping.carrying import read_marks
from slide_sequencer.mapping.outlines import Outline, Outlines
from slide_sequencer.mapping.points import PointTable
from slide_sequencer.model import Array, Work
from slide_sequencer.plugin.layers import LayerData
from slide_sequencer.saving.table.cells import column_name
from slide_sequencer.stack import Stack

COLOR = "#ffd400"
#: Points and lines are drawn this share of the stack wide.
POINT_SIZE, LINE_WIDTH = 1 / 100, 1 / 300
#: No edge of a shape is longer than this share of the stack, so that it can follow later warps.
LONGEST_EDGE = 1 / 32


def marks_layers(paths: Sequence[Path], stack: Stack, work: Work) -> tuple[list[Layer], list[str]]:
    """Return layers in the stack's own pixels, and name all that has no place in it."""
    marks = read_marks(paths, stack.result, work=work)
    name = paths[0].stem if len(paths) == 1 else paths[0].parent.name
    side = max(stack.shape[1:3])
    if isinstance(marks, Outlines):
        layers = _outlines(marks.mapped(stack), stack, side)
    else:
        layers = [_table(marks, stack, side)]
    named = [
        Layer.create(data, {**options, "name": f"{name} {kind}" if len(layers) > 1 else name}, kind)
        for data, options, kind in layers
    ]
    return named, marks.remarks.lines()


def _table(table: PointTable, stack: Stack, side: int) -> LayerData:
    mapped = table.mapped(stack)
    kept = ~np.isnan(mapped[:, 0])
    columns: dict[str, Any] = {}
    for index, name in enumerate(table.header):
        if column_name(name) not in ("x", "y"):
            cells = pd.Series([line[index] for line in table.lines], dtype=object)[kept]
            if not cells.str.match(r"0\d").any():  # which is a name
                with suppress(ValueError):
                    cells = pd.to_numeric(cells)
            columns[name if name and name not in columns else f"{name} {index + 1}"] = cells
    features = pd.DataFrame(columns).reset_index(drop=True)
    return _points(mapped[kept][:, [0, 2, 1]], features, COLOR, side)


def _outlines(outlines: list[Outline], stack: Stack, side: int) -> list[LayerData]:
    planes = {section: plane for plane, section in enumerate(stack.order)}
    points: list[tuple[Array, int]] = []
    shapes: list[tuple[Array, str, int]] = []
    for number, outline in enumerate(outlines):
        for kind, xy in outline.vertices:
            if "Point" not in kind:
                xy = _divided(xy, LONGEST_EDGE * side)
            at = np.column_stack([np.full(len(xy), planes[outline.section.id]), xy[:, ::-1]])
            if "Point" in kind:
                points += [(point, number) for point in at]
            elif "Polygon" in kind and len(at) > 3:
                shapes.append((at[:-1] if (at[0] == at[-1]).all() else at, "polygon", number))
            elif len(at) > 1:
                shapes.append((at, "path", number))
    features = pd.json_normalize([_properties(outline) for outline in outlines])
    features = features.map(lambda cell: json.dumps(cell) if isinstance(cell, list) else cell)
    features = features.reindex(range(len(outlines)))
    colors = [_color(_properties(outline)) for outline in outlines]
    layers: list[LayerData] = []
    if shapes:
        data, kinds, numbers = map(list, zip(*shapes, strict=True))
        options = {
            "shape_type": kinds,
            "features": features.iloc[numbers].reset_index(drop=True),
            "edge_color": [colors[number] for number in numbers],
            "face_color": "transparent",
            "edge_width": LINE_WIDTH * side,
        }
        layers.append((data, options, "shapes"))
    if points:
        data, numbers = map(list, zip(*points, strict=True))
        own = features.iloc[numbers].reset_index(drop=True)
        layers.append(_points(np.array(data), own, [colors[number] for number in numbers], side))
    return layers


def _points(data: Array, features: pd.DataFrame, color: Any, side: int) -> LayerData:
    options = {"features": features, "face_color": color, "size": POINT_SIZE * side, "ndim": 3}
    return data, options | {"border_color": "black"}, "points"


def _divided(line: Array, longest: float) -> Array:
    counts = np.ceil(np.linalg.norm(np.diff(line, axis=0), axis=1) / longest).clip(1, 256)
    if not (counts > 1).any():
        return line
    ends = np.r_[0, np.cumsum(counts)]
    return np.column_stack([np.interp(np.arange(ends[-1] + 1), ends, axis) for axis in line.T])


def _properties(outline: Outline) -> dict[str, Any]:
    properties = outline.feature.get("properties")
    return properties if isinstance(properties, dict) else {}


def _color(properties: dict[str, Any]) -> str:
    """Return the colour that QuPath gave an object, or its class."""
    for holder in (properties, properties.get("classification")):
        with suppress(LookupError, TypeError, ValueError):
            return "#" + bytes(holder["color"][:3]).hex().ljust(6, "0")  # type: ignore[index]
    return COLOR
