"""Pixel size and channels, as each dialect of TIFF states them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT

from slide_sequencer.readers.formats.metadata import (
    BIO_FORMATS,
    MICROMETRES_PER_INCH,
    doubtful_dpi,
    micrometres,
    size_from_dpi,
)
from slide_sequencer.readers.formats.tiff_layout import Image
from slide_sequencer.readers.scene import hex_color

_UNITS_AN_INCH = {
    RESUNIT.INCH: 1,
    RESUNIT.CENTIMETER: 2.54,
    RESUNIT.MILLIMETER: 25.4,
    RESUNIT.MICROMETER: 25_400,
}
#: The resolutions that screens, cameras, printers and flatbed scanners state.
EDITORS_DPI = (72, 96, 120, 144, 150, 180, 200, 220, 240, 300, 350, 400, 600, 1200, 2400, 4800)


@dataclass(frozen=True)
class Stated:
    """Micrometres along x, y and z, each channel's name and colour, and a doubtful dpi."""

    pixel_size: float | None = None
    pixel_height: float | None = None
    spacing: float | None = None
    channels: Sequence[tuple[str | None, str | None]] = ()
    dpi: float | None = None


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
    if file.is_philips:
        return _philips(file.philips_metadata)
    if file.is_fei:
        scan = file.fei_metadata.get("Scan") or file.fei_metadata.get("EScan", {})
        return Stated(
            micrometres(scan.get("PixelWidth"), "m"), micrometres(scan.get("PixelHeight"), "m")
        )
    if file.is_sem:
        return Stated(_zeiss_sem(file.sem_metadata, page.imagewidth))
    channels = [_qpi(page) for page in image.levels[0]] if file.is_qpi else []
    return replace(_from_tags(page), channels=channels or [(None, _ramp_color(page))])


def _ramp_color(page: Any) -> str | None:
    """Return the brightest colour of the page's look-up table."""
    return None if page.colormap is None else hex_color(page.colormap.max(axis=1) >> 8)


def _from_tags(page: Any) -> Stated:
    units = _UNITS_AN_INCH.get(page.resolutionunit, 0)
    return _from_dpi(*(dots * units for dots in _resolution(page)))


def _from_dpi(across: float, down: float) -> Stated:
    return Stated(size_from_dpi(across), size_from_dpi(down), dpi=doubtful_dpi(across, down))


def _resolution(page: Any) -> list[float]:
    fractions = (page.tags.valueof(tag, (0, 0)) for tag in ("XResolution", "YResolution"))
    return [value[0] / value[1] if value[1] else 0 for value in fractions]


def _ome(pixels: ElementTree.Element, page: Any, *, whole: bool) -> Stated:
    width, height, spacing = (
        micrometres(pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "XYZ"
    )
    sizes = _from_tags(page) if width is None else Stated(width, height)
    if width and page.software.startswith(BIO_FORMATS):
        # It turns any picture's dpi into a pixel size, such as 72 dpi into 352.78 µm.
        dpi = MICROMETRES_PER_INCH / width
        if round(dpi) in EDITORS_DPI and abs(dpi - round(dpi)) < 0.02:
            sizes = _from_dpi(dpi, MICROMETRES_PER_INCH / (height or width))
    channels = [
        # A colour is red, green, blue and opacity in a signed 32-bit number.
        (
            c.get("Name") or c.get("Fluor"),
            (n := c.get("Color")) and f"#{int(n) >> 8 & 0xFFFFFF:06x}",
        )
        for c in pixels.iterfind("{*}Channel")
    ]
    return replace(sizes, spacing=spacing, channels=channels if whole else ())


def _imagej(metadata: dict[str, Any], page: Any, count: int) -> Stated:
    unit = metadata.get("unit")
    width, height = (micrometres(dots and 1 / dots, unit) for dots in _resolution(page))
    sizes = _from_tags(page) if unit in (None, "inch") else Stated(width, height)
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
    channels = [(names.get(index), colors.get(index)) for index in range(count)]
    return replace(sizes, spacing=spacing, channels=channels)


def _philips(xml: str) -> Stated:
    """Read the scan's millimetres between rows and between columns; the label has its own."""
    for image in ElementTree.fromstring(xml).iterfind(".//*[@ObjectType='DPScannedImage']"):
        spacing = image.findtext("*[@Name='DICOM_PIXEL_SPACING']")
        if spacing and image.findtext("*[@Name='PIM_DP_IMAGE_TYPE']") == "WSI":
            height, width = (micrometres(size.strip('"'), "mm") for size in spacing.split())
            return Stated(width, height)
    return Stated()


def _zeiss_sem(metadata: dict[str, Any], columns: int) -> float | None:
    # The plain "Pixel Size" is that of a picture 1,024 pixels wide, whatever was stored.
    for key, pixels in (("ap_image_pixel_size", 1), ("ap_width", columns), ("ap_pixel_size", 1)):
        if len(entry := metadata.get(key, ())) == 3 and (size := micrometres(*entry[1:])):
            return size / pixels
    return None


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
