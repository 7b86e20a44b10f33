"""Drawings as a project file holds them."""

import base64
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from slide_sequencer.model import Coat, Drawing, Gap, Plane, SectionId
from slide_sequencer.saving.fit import SavedWarp

Row = tuple[float, float, float]


@dataclass(frozen=True)
class SavedCoat:
    """A `Coat`, with its bytes in Base64."""

    shape: tuple[int, int]
    dtype: str
    to_plane: tuple[Row, Row]
    packed: str
    warp: SavedWarp | None = None

    @classmethod
    def of(cls, coat: Coat) -> "SavedCoat":
        packed = base64.b64encode(coat.packed).decode()
        warp = coat.warp and SavedWarp.of(coat.warp)
        return cls(coat.shape, coat.dtype, coat.to_plane, packed, warp)  # type: ignore[arg-type]

    @property
    def coat(self) -> Coat:
        packed, warp = base64.b64decode(self.packed), self.warp.warp if self.warp else None
        return Coat(self.shape, self.dtype, self.to_plane, packed, warp)


@dataclass(frozen=True)
class SavedPlane:
    """A section by its index, or a gap by its number and the section that left it."""

    section: int | None = None
    gap: int | None = None
    coats: tuple[SavedCoat, ...] = ()


@dataclass(frozen=True)
class SavedDrawing:
    """A `Drawing`, in the pixels that its sections had when it was saved."""

    kind: Literal["points", "shapes", "labels"]
    name: str
    planes: tuple[SavedPlane, ...] = ()
    vertices: tuple[float, ...] = ()
    on: tuple[int, ...] = ()
    lengths: tuple[int, ...] = ()
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    properties: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, drawing: Drawing, index: Mapping[SectionId, int]) -> "SavedDrawing":
        """Return a drawing with its sections called by their `index`."""
        planes = []
        for place, plane in enumerate(drawing.planes):
            section, gap = plane if isinstance(plane, Gap) else (plane, None)
            coats = tuple(map(SavedCoat.of, drawing.coats[place])) if drawing.coats else ()
            planes.append(SavedPlane(index.get(section or ""), gap, coats))
        geometry = drawing.vertices, drawing.on, drawing.lengths, drawing.scale
        return cls(drawing.kind, drawing.name, tuple(planes), *geometry, dict(drawing.properties))

    def drawing(
        self, ids: Mapping[int, SectionId], zooms: Mapping[int, tuple[float, ...]], zoom: float
    ) -> Drawing:
        """Return the drawing on the sections as they are now.

        Parameters
        ----------
        ids, zooms
            By a section's index: its identity, and how many times its rows and columns have grown.
        zoom
            How many times the stack's have.
        """
        planes: list[Plane] = []
        coats, maps = [], []
        for plane in self.planes:
            index = -1 if plane.section is None else plane.section
            on_section = plane.gap is None
            planes.append(ids.get(index, "") if on_section else Gap(ids.get(index), plane.gap or 0))
            rows, columns = zooms.get(index, (1, 1)) if on_section else (zoom, zoom)
            maps.append([[rows, 0, (rows - 1) / 2], [0, columns, (columns - 1) / 2], [0, 0, 1]])
            coats.append(tuple(saved.coat.moved(np.array(maps[-1])) for saved in plane.coats))
        vertices, own = np.reshape(self.vertices, (-1, 3)), np.array([*maps, np.eye(3)])[[*self.on]]
        vertices[:, 1:] = vertices[:, 1:] * own[:, (0, 1), (0, 1)] + own[:, :2, 2]
        labels = self.kind == "labels"
        return Drawing(
            self.kind,
            self.name,
            tuple(planes),
            tuple(vertices.ravel().tolist()),
            self.on,
            self.lengths,
            tuple(coats) if labels else (),
            self.scale if labels else (self.scale[0], self.scale[1] * zoom, self.scale[2] * zoom),
            self.properties,
        )

    def is_whole(self) -> bool:
        """Whether its parts fit together, and its labels can be read."""
        count = len(self.on)
        fits = (
            len(self.vertices) == 3 * count
            and all(-1 <= place < len(self.planes) for place in set(self.on))
            and sum(self.lengths) == (count if self.kind == "shapes" else 0)
            and min(self.lengths, default=1) > 0
            and len(self.scale) == 3
            and all(self.scale)
        )
        return fits and all(_is_whole(coat) for plane in self.planes for coat in plane.coats)


def _is_whole(saved: SavedCoat) -> bool:
    if min(saved.shape) < 1 or not re.fullmatch(r"[<>|][ui][1248]", saved.dtype):
        return False
    try:
        saved.coat.unpack()
    except (ValueError, OverflowError, zlib.error):
        return False
    return bool(np.linalg.det(saved.coat.matrix))
