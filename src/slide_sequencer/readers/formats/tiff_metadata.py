"""Pixel size and channels, as each dialect of TIFF states them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT

from slide_sequencer.readers.formats.metadata import micrometres, size_from_dpi
from slide_sequencer.readers.formats.tiff_layout import Image
from slide_sequencer.readers.scene import hex_color

_UNITS_AN_INCH = {
    RESUNIT.INCH: 1,
    RESUNIT.CENTIMETER: 2.54,
    RESUNIT.MILLIMETER: 25.4,
    RESUNIT.MICROMETER: 25_400,
}


@dataclass(frozen=True)
class Stated:
    """Micrometres along x, y and z, and each channel's name and colour."""

    pixel_size: float | None = None
    pixel_height: float | None = None
    spacing: float | None = None
    channels: Sequence[tuple[str | None, str | None]] = ()


def read(file: Any, image: Image) -> Stated:
    """Return what a file states about one of its images."""
    page = image.levels[0][0].keyframe
    if image.ome is not None:
        return _ome(image.ome, page, whole=file.is_ome)
    if file.is_imagej:
        return _imagej(file.imagej_metadata, page, image.axes.channels)
    if file.is_lsm:
        return _lsm(file.lsm_metadata)
    if file.is_svs and (match := re.search(r"\|\s*MPP\s*=\s*(\d*[.,]?\d+)", page.description)):
        return Stated(float(match[1].replace(",", ".")))
    channels = [_qpi(page) for page in image.levels[0]] if file.is_qpi else []
    return Stated(*_from_tags(page), channels=channels or [(None, _ramp_color(page))])


def _ramp_color(page: Any) -> str | None:
    """Return the brightest colour of the page's look-up table."""
    return None if page.colormap is None else hex_color(page.colormap.max(axis=1) >> 8)


def _from_tags(page: Any) -> tuple[float | None, float | None, None]:
    units = _UNITS_AN_INCH.get(page.resolutionunit, 0)
    width, height = (size_from_dpi(dots * units) for dots in _resolution(page))
    return width, height, None


def _resolution(page: Any) -> list[float]:
    fractions = (page.tags.valueof(tag, (0, 0)) for tag in ("XResolution", "YResolution"))
    return [value[0] / value[1] if value[1] else 0 for value in fractions]


def _ome(pixels: ElementTree.Element, page: Any, *, whole: bool) -> Stated:
    width, height, spacing = (
        micrometres(pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "XYZ"
    )
    if width is None:
        width, height, _ = _from_tags(page)
    channels = [
        # A colour is red, green, blue and opacity in a signed 32-bit number.
        (
            c.get("Name") or c.get("Fluor"),
            (n := c.get("Color")) and f"#{int(n) >> 8 & 0xFFFFFF:06x}",
        )
        for c in pixels.iterfind("{*}Channel")
    ]
    return Stated(width, height, spacing, channels if whole else ())


def _imagej(metadata: dict[str, Any], page: Any, count: int) -> Stated:
    unit = metadata.get("unit")
    width, height = (micrometres(dots and 1 / dots, unit) for dots in _resolution(page))
    if unit in (None, "inch"):
        width, height, _ = _from_tags(page)
    tables = metadata.get("LUTs", [])
    tables = tables if isinstance(tables, list) else [tables]
    colors: dict[int, str | None] = {
        index: hex_color(table.max(axis=1)) for index, table in enumerate(tables)
    }
    colors = colors or {0: _ramp_color(page)}
    # Labels name the channels only if they repeat for every plane.
    labels = metadata.get("Labels", [])
    repeated = (
        count > 1 and isinstance(labels, list) and labels == labels[:count] * (len(labels) // count)
    )
    names = dict(enumerate(labels)) if repeated and len(set(labels)) == count else {}
    # Bio-Formats labels planes by their indices, as in "c:1/4 t:75/132 - name".
    names = {index: name for index, name in names.items() if not re.match(r"[czt]:\d", name)}
    spacing = micrometres(metadata.get("spacing"), metadata.get("zunit", unit))
    return Stated(width, height, spacing, [(names.get(i), colors.get(i)) for i in range(count)])


def _lsm(metadata: dict[str, Any]) -> Stated:
    width, height, spacing = (micrometres(metadata.get(f"VoxelSize{axis}"), "m") for axis in "XYZ")
    stated = metadata.get("ChannelColors", {})
    colors = (hex_color(color[:3]) for color in stated.get("Colors", []))
    return Stated(
        width, height, spacing, list(zip(stated.get("ColorNames", []), colors, strict=False))
    )


def _qpi(page: Any) -> tuple[str | None, str | None]:
    root = ElementTree.fromstring(page.description)
    color = root.findtext("Color")
    return root.findtext("Biomarker") or root.findtext("Name"), color and hex_color(
        color.split(",")
    )
