"""GeoJSON as QuPath writes it. Its (0, 0) is the top left corner of the image."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.saving.json_files import read_json

Json = dict[str, Any]

SUFFIXES = (".geojson", ".json")
#: From the centre of the top left pixel, where our coordinates start, to QuPath's.
CORNER = 0.5
#: How deep the lists of vertices lie in the coordinates of each type of geometry.
DEPTHS = {
    **{"Point": -1, "MultiPoint": 0, "LineString": 0},
    **{"MultiLineString": 1, "Polygon": 1, "MultiPolygon": 2},
}
#: The members of a feature that hold a geometry.
GEOMETRIES = ("geometry", "nucleusGeometry")
#: These members would no longer be true of what is mapped. QuPath redraws an ellipse upright.
OUTDATED = ("bbox", "isEllipse")
DECIMALS = 4


def read_collection(path: Path) -> Json | None:
    """Return a file as a feature collection, or None if it is JSON of another kind.

    Raises
    ------
    InputError
        If it cannot be read, or is damaged.
    """
    read = read_json(path, "GeoJSON")
    if not (isinstance(read, dict) and read.get("type") == "FeatureCollection"):
        read = {"type": "FeatureCollection", "features": read if isinstance(read, list) else [read]}
    features = read.get("features")
    if not (isinstance(features, list) and all(isinstance(each, dict) for each in features)):
        return None
    features = [
        each if "geometry" in each else {"type": "Feature", "geometry": each, "properties": {}}
        for each in features
        if "geometry" in each or "coordinates" in each or "geometries" in each
    ]
    return (
        _current(read) | {"features": features} if len(features) == len(read["features"]) else None
    )


def vertices_of(feature: Json) -> list[tuple[str, Array]]:
    """Return the type and the ``(N, 2)`` vertices of each ring, line or group of points.

    Raises
    ------
    ValueError
        If the geometry is not well formed.
    """

    def lists(nested: Any, depth: int) -> Iterator[Any]:
        if depth > 0:
            for inner in nested:
                yield from lists(inner, depth - 1)
        else:
            yield [nested] if depth else nested

    def walk(geometry: Json) -> Iterator[tuple[str, Array]]:
        if (kind := geometry["type"]) == "GeometryCollection":
            for inner in geometry["geometries"]:
                yield from walk(inner)
        else:
            for each in lists(geometry["coordinates"], DEPTHS[kind]):
                points = np.array([vertex[:2] for vertex in each], float).reshape(len(each), 2)
                if not (np.abs(points) < 1e9).all():
                    raise ValueError
                yield kind, points - CORNER

    try:
        return [each for name in GEOMETRIES if feature.get(name) for each in walk(feature[name])]
    except (KeyError, TypeError) as error:
        raise ValueError("its geometry is not understood") from error
    except (ValueError, OverflowError) as error:
        raise ValueError("a coordinate is not a number of pixels") from error


def with_vertices(feature: Json, vertices: Iterator[Array], z: int | None) -> Json:
    """Return a feature with others in place of its `vertices_of`, in plane `z` if that is given."""

    def lists(nested: Any, depth: int) -> Any:
        if depth > 0:
            return [lists(inner, depth - 1) for inner in nested]
        new = (next(vertices) + CORNER).round(DECIMALS).tolist()
        return new[0] if depth else new

    def walk(geometry: Json) -> Json:
        if (kind := geometry["type"]) == "GeometryCollection":
            return _current(geometry) | {"geometries": list(map(walk, geometry["geometries"]))}
        return _current(geometry) | {"coordinates": lists(geometry["coordinates"], DEPTHS[kind])}

    new = _current(feature) | {
        name: walk(feature[name]) for name in GEOMETRIES if feature.get(name)
    }
    for geometry in (new[name] for name in GEOMETRIES if new.get(name) and z is not None):
        if z or "plane" in geometry:
            geometry["plane"] = {"c": -1, "z": 0, "t": 0} | (geometry.get("plane") or {}) | {"z": z}
    return new


def plane_of(feature: Json) -> int | None:
    """Return the z of a feature, counted from 0. QuPath leaves it out for the first plane."""
    try:
        z, _ = (((feature.get(name) or {}).get("plane") or {}).get("z") for name in GEOMETRIES)
        return None if z is None else int(z)
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise ValueError("its plane is not understood") from error


def _current(members: Json) -> Json:
    return {name: value for name, value in members.items() if name not in OUTDATED}
