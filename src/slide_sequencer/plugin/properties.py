"""What a drawn layer has besides its geometry, to and from the JSON values of a `Drawing`."""

import math
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels, Points, Shapes
from napari.utils import CyclicLabelColormap, DirectLabelColormap

#: What holds for a whole layer, and is a keyword of its constructor too.
_STYLE = {
    "points": "opacity blending border_width_is_relative shading canvas_size_limits",
    "shapes": "opacity blending",
    "labels": "opacity blending rendering",
}


def read_style(layer: Points | Shapes | Labels, kind: str) -> dict[str, Any]:
    """Return all that holds for the whole layer."""
    style = {name: getattr(layer, name) for name in _STYLE[kind].split()}
    if not isinstance(layer, Labels):
        style["text"] = layer.text.model_dump()
        defaults = layer.feature_defaults
        if defaults.columns.equals(layer.features.columns):  # unless a column was added in place
            style["feature_defaults"] = from_table(defaults)
    elif isinstance(layer.colormap, DirectLabelColormap):
        style["colors"] = list(layer.colormap.color_dict.items())
    else:
        style["cycle"] = layer.colormap.colors
    return plain(style)


def style_options(style: Mapping[str, Any], kind: str) -> dict[str, Any]:
    """Return the keywords for a layer's constructor that undo `read_style`."""
    options = {name: style[name] for name in (*_STYLE[kind].split(), "text") if name in style}
    if style.get("feature_defaults"):
        options["feature_defaults"] = to_table(style["feature_defaults"])
    if "colors" in style:
        options["colormap"] = DirectLabelColormap(color_dict=dict(style["colors"]))
    elif "cycle" in style:
        options["colormap"] = CyclicLabelColormap(colors=np.array(style["cycle"]))
    return options


def from_table(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the columns of a table of features, each with its name and type."""
    columns = []
    for name, column in table.items():
        described = {"name": name, "dtype": str(column.dtype), "values": column.tolist()}
        if isinstance(column.dtype, pd.CategoricalDtype):
            described |= {"categories": list(column.cat.categories), "ordered": column.cat.ordered}
        columns.append(plain(described))
    return columns


def to_table(columns: list[dict[str, Any]]) -> pd.DataFrame:
    """Undo `from_table`."""
    table = []
    for column in columns:
        dtype = column["dtype"]
        if "categories" in column:
            dtype = pd.CategoricalDtype(column["categories"], column["ordered"])
        values = pd.Series(column["values"], dtype=object, name=column["name"])
        with suppress(TypeError, ValueError):  # A type that JSON cannot hold stays text.
            values = values.astype(dtype)
        table.append(values)
    return pd.concat(table, axis=1) if table else pd.DataFrame()


def plain(value: Any) -> Any:
    """Return a value as JSON holds it: what is missing as None, and what is foreign as text."""
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all()):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return None if pd.isna(value) is True else str(value)
