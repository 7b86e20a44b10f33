"""QuPath's objects: a GeoJSON file for each image, or one for the whole stack."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from slide_sequencer.mapping import geojson
from slide_sequencer.mapping.coordinates import FileMap, holds
from slide_sequencer.mapping.finding import Finder, Unmatched, under
from slide_sequencer.mapping.lines import carried_lines
from slide_sequencer.mapping.remarks import Remarks
from slide_sequencer.model import Array, InputError, Part, Result, Section, Work
from slide_sequencer.readers import uncrop
from slide_sequencer.saving.paths import NOT_ON_WINDOWS, PROJECT_SUFFIX
from slide_sequencer.stack import Stack

#: Edges are probed for bends this many times across a section.
PROBES = 128
#: Objects in files that end like this cannot be read, and are named.
PACKED = (".gz", ".zip", ".qpdata")


@dataclass(frozen=True, eq=False)
class Outline:
    """One of QuPath's objects on its section.

    Attributes
    ----------
    name
        Its file's path in the folder, without the suffix; empty for a file of the whole stack.
    vertices
        As `geojson.vertices_of` gives them.
    """

    name: str
    section: Section
    feature: geojson.Json
    vertices: list[tuple[str, Array]]


class Outlines:
    """The objects in GeoJSON files and folders, each matched with its section of a result.

    Raises
    ------
    InputError
        If a file is damaged, or no object has a place in the stack.
    """

    def __init__(
        self, paths: Sequence[Path], result: Result, *, inverse: bool = False, work: Work
    ) -> None:
        self.inverse, self.remarks = inverse, Remarks("object")
        self._finder = Finder(result)
        self._outlines: list[Outline] = []
        self._collections: dict[str, geojson.Json] = {}
        listed = dict(pair for path in paths for pair in _listed(path))
        self.files = list(listed)
        for done, (file, label) in enumerate(listed.items()):
            work.report("Reading the outlines", done, len(listed))
            packed = file.suffix.lower() in PACKED
            if not packed and (collection := geojson.read_collection(file)):
                self._take(file, label, collection, alone=list(paths) == [file])
            else:
                self.remarks.unmapped(label, "is not plain GeoJSON")
        if not (self._outlines or self._collections):
            raise self.remarks.failure(paths[0].name, "it holds no GeoJSON")

    def mapped(self, stack: Stack) -> list[Outline]:
        """Return the objects with their vertices in the stack, or in the files if `inverse`."""
        on = defaultdict(list)
        for outline in self._outlines:
            on[outline.section.id].append(outline)
        mapped = {}
        for identity, outlines in on.items():
            file_map = FileMap(outlines[0].section, stack.transform(identity))
            carry = file_map.inverse if self.inverse else file_map.forward
            side = max(file_map.section.shape) * (file_map.transform.scale if self.inverse else 1)
            # Loose points have no edges between them.
            pieces = [
                [
                    list(points[:, None]) if "Point" in kind else [points]
                    for kind, points in vertices
                ]
                for vertices in (outline.vertices for outline in outlines)
            ]
            lines = [line for own in pieces for piece in own for line in piece]
            carried = iter(carried_lines(lines, carry, side / PROBES))
            for outline, own in zip(outlines, pieces, strict=True):
                vertices = [
                    (kind, np.concatenate([np.empty((0, 2)), *(next(carried) for _ in piece)]))
                    for (kind, _), piece in zip(outline.vertices, own, strict=True)
                ]
                mapped[outline] = replace(outline, vertices=vertices)
        return [mapped[outline] for outline in self._outlines]

    def texts(self, stack: Stack, out: Path) -> dict[Path, str]:
        """Return the files to be written: `out` if it is named as GeoJSON, or else some in it."""
        one_file = out.suffix.lower() in geojson.SUFFIXES
        if (
            one_file
            and self.inverse
            and len({uncrop(o.section)[0].path for o in self._outlines}) > 1
        ):
            raise InputError(f"The objects go back to several images, so {out} must be a folder.")
        collections: dict[Path, geojson.Json] = {
            out / f"{name}.geojson": collection | {"features": []}
            for name, collection in self._collections.items()
            if name and not one_file
        }
        for outline in self.mapped(stack):
            section, plane = outline.section, self._finder.planes[outline.section.id]
            z = plane if one_file else None
            if self.inverse:
                z = section.part.frame if outline.name else section.part.frame or 0
            vertices = (points for _, points in outline.vertices)
            feature = geojson.with_vertices(outline.feature, vertices, z)
            feature.pop("position", None)
            path = out if one_file else out / f"{outline.name or _file_name(section)}.geojson"
            collection = collections.setdefault(path, {"type": "FeatureCollection", "features": []})
            collection["features"].append(
                feature | ({} if self.inverse else {"position": plane + 1})
            )
        empty = {out: {"type": "FeatureCollection", "features": []}} if one_file else {}
        return {path: json.dumps(each) for path, each in (empty | collections).items()}

    def _take(self, file: Path, label: str, collection: geojson.Json, *, alone: bool) -> None:
        name, features = label[: -len(file.suffix)], collection["features"]
        planes, vertices = [], []
        for number, feature in enumerate(features, 1):
            try:
                vertices.append(geojson.vertices_of(feature))
                planes.append(geojson.plane_of(feature))
            except ValueError as error:
                raise InputError(f"{label}, object {number}: {error}.") from error
        images: dict[int | None, list[Section]] = {}
        try:
            images = {z: self._on_image(name, z, file.parent) for z in set(planes) or [None]}
            if all(len(sections) == 1 for sections in images.values()) and len(images) == 1:
                self._finder.placed(next(iter(images.values()))[0])
        except Unmatched as why:
            stated = any(z is not None for z in planes) or any("position" in f for f in features)
            if images or not (self.inverse and alone and stated):
                self.remarks.unmapped(label, why)
                return
            name = ""
        if name in self._collections:
            raise InputError(f"There are two files for {name}: {label}, and one before it.")
        self._collections[name] = collection
        for number, (feature, own, z) in enumerate(zip(features, vertices, planes, strict=True), 1):
            try:
                self._outlines.extend(self._located(name, feature, own, images.get(z), z or 0))
            except Unmatched as why:
                self.remarks.unmapped(label, why, number)

    def _on_image(self, name: str, z: int | None, folder: Path) -> list[Section]:
        # QuPath calls a scene "file - scene".
        scene = "{} [{}]".format(*name.rsplit(" - ", 1)) if " - " in name else name
        for known, part in ((name, Part()), (scene, Part()), (name, Part(frame=z or 0))):
            with suppress(Unmatched):
                return self._finder.on_image(known, part, folder)
        return self._finder.on_image(name, Part(), folder)

    def _located(
        self,
        name: str,
        feature: geojson.Json,
        vertices: list[tuple[str, Array]],
        sections: list[Section] | None,
        z: int,
    ) -> Iterator[Outline]:
        """Yield an object on its section; loose points on several are divided among them."""
        finder, position = self._finder, feature.get("position")
        points = np.concatenate([np.empty((0, 2)), *(each for _, each in vertices)])
        if sections is None:
            sections = [self._at(z)]
        elif self.inverse and isinstance(position, int):
            if (there := self._at(position - 1)) not in sections:
                raise Unmatched(f"is not at position {position}, where {there.name} is")
            sections = [there]
        elif self.inverse and len(sections) > 1:
            raise Unmatched("holds several sections, and needs a position")
        if self.inverse or not sections[0].part.xywh:
            if not (self.inverse or holds(sections[0], points, margin=1).all()):
                self.remarks.beyond(name)
            yield Outline(name, finder.placed(sections[0]), feature, vertices)
        elif [kind for kind, _ in vertices] == ["MultiPoint"]:
            found = [section and section.id for section in under(sections, points)]
            for section in sections:
                if section.id in finder.planes and section.id in found:
                    own = points[[each == section.id for each in found]]
                    # QuPath takes objects with one id for the same.
                    part = {k: v for k, v in feature.items() if k != "id" or len(own) == len(found)}
                    yield Outline(name, section, part, [("MultiPoint", own)])
            if not finder.planes.keys() >= set(found):
                raise Unmatched("has points on no section of the stack")
        else:
            yield Outline(name, finder.placed(_holder(sections, points)), feature, vertices)

    def _at(self, plane: int) -> Section:
        try:
            return self._finder.at(plane)
        except Unmatched as why:
            raise Unmatched(f"names position {plane + 1}, which {why}") from None


def _holder(sections: list[Section], points: Array) -> Section | None:
    """Return the section of a slide that an outline lies on, or around."""
    if not len(points):
        return None
    low, high = points.min(axis=0), points.max(axis=0)
    boxes = np.array([section.part.xywh for section in sections])
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    around = list(compress(sections, ((low <= centres) & (centres <= high)).all(axis=1)))
    [middle] = under(sections, (low + high)[None] / 2)
    return middle if around in ([], [middle]) else None


def _listed(path: Path) -> Iterator[tuple[Path, str]]:
    """Yield each file of objects, with its path in the folder."""
    if not path.is_dir():
        yield path, path.name
    for file in sorted(path.rglob("*")):
        inside, name = file.relative_to(path), file.name.lower()
        hidden = any(part.startswith((".", "__MACOSX")) for part in inside.parts)
        wanted = name.endswith(geojson.SUFFIXES + PACKED) and not name.endswith(PROJECT_SUFFIX)
        if wanted and not hidden and file.is_file():
            yield file, inside.as_posix()


def _file_name(section: Section) -> str:
    """Return the name of an image's GeoJSON file, by which `Outlines` finds it again."""
    slide = uncrop(section)[0]
    name = slide.name
    if slide.path and slide.part.scene is None and not slide.part.channels:
        name = "".join(name.partition(slide.path.name)[:2])
    elif slide.part.scene is not None and name.endswith("]"):
        name = " - ".join(name[:-1].rsplit(" [", 1))
    parts = (NOT_ON_WINDOWS.sub("_", part).lstrip(".") or "_" for part in name.split("/"))
    return "/".join(parts).replace("\\", "_")
