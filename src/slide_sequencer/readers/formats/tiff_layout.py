"""Which pages of a TIFF file are tissue, and how they are arranged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from xml.etree import ElementTree

from slide_sequencer.model import InputError
from slide_sequencer.readers.formats.metadata import BIO_FORMATS, Axes, is_associated

#: In these, the largest image is the slide, and the others are its label and previews.
_SLIDE_KINDS = ("svs", "ndpi", "qpi", "bif", "philips", "avs", "scn")
#: tifffile's letters for an axis of pages that the file does not explain.
_UNEXPLAINED = "IQ"
#: Its letters for channels and emission wavelengths, and for stage positions.
_CHANNELS, _POSITIONS = "CE", "PR"
#: An unexplained last axis that is much the shortest is taken as channels, up to this length.
_LAST_CHANNELS = 64


@dataclass(frozen=True)
class Image:
    """Pages that form one scene.

    Attributes
    ----------
    levels
        For each resolution, its pages.
    sizes
        The axes along which the pages lie, slowest first.
    samples
        What a page's samples are: "S" as its tags say, or else "C"hannels or "Z" planes.
    rows
        The height of an image that has a page for each row, with its channels along the page.
    position
        Which of the stage positions among the pages this is.
    ome
        The scene's ``Pixels`` element in the OME-XML.
    stack, entire, revision
        As in `Scene`.
    """

    levels: Sequence[Sequence[Any]]
    sizes: dict[str, int]
    name: str = ""
    samples: str = "S"
    rows: int = 0
    position: int = 0
    focus: bool = False
    ome: ElementTree.Element | None = None
    stack: str = ""
    entire: bool = False
    revision: str = ""

    @cached_property
    def axes(self) -> Axes:
        return Axes(self.sizes, frames="Z", channels=_CHANNELS, scenes=_POSITIONS)


def find_images(file: Any, ome: list[ElementTree.Element]) -> tuple[list[Image], bool]:
    """Return a file's scenes, and whether they are merely pages of unlike size or type."""
    everything = file.series
    kind = everything[0].kind
    if _lacks_pages(file):
        raise InputError("the file is incomplete")
    if kind in _SLIDE_KINDS:
        slide = max(everything, key=_pixels)
        return [_image(slide, name="", focus=True)], False
    if file.pages.first.software.startswith(BIO_FORMATS) and not ome and _is_flattened(everything):
        return [_image(everything[0])], False
    elements = dict(zip(everything, ome, strict=False))
    tissue = _without_associated(_gather_levels(everything), elements)
    if kind in ("generic", "shaped") and _are_loose_pages(tissue):
        levels = (level for series in tissue for level in series.levels)
        pages = [page for level in levels for page in level.pages if not page.keyframe.is_reduced]
        pages.sort(key=lambda page: page.treeindex)
        element = ome[0] if ome else None
        if len({(page.shape, page.dtype, page.keyframe.photometric) for page in pages}) == 1:
            return [Image([pages], {"Z": len(pages)}, ome=element)], False
        return [Image([[page]], {}, ome=element) for page in pages], True
    images = []
    for series in tissue:
        name = series.name if kind in ("ome", "shaped") else ""
        image = _image(series, name=name, ome=elements.get(series))
        images += [replace(image, position=position) for position in range(image.axes.scenes)]
    return images, False


def _lacks_pages(file: Any) -> bool:
    """Return whether a file ends before its pages do; tifffile reads on with those it has."""
    handle = file.filehandle
    handle.seek(file.pages.next_page_offset)
    link = handle.read(file.tiff.offsetsize)
    if int.from_bytes(link, "big" if file.byteorder == ">" else "little") > handle.size:
        return True
    promised = (file.imagej_metadata or {}).get("images", 1)
    return file.series[0].kind == "generic" and promised > len(file.pages)


def _is_flattened(everything: list[Any]) -> bool:
    """Whether a reduced copy follows the first image, so that the rest are levels and labels."""
    full, *others = sorted(
        (level.keyframe for series in everything for level in series.levels),
        key=lambda page: page.treeindex,
    )
    return any(
        (step := full.imagewidth / page.imagewidth) > 1.5
        and abs(full.imagelength / step - page.imagelength) <= 2
        for page in others[:1]
    )


def _pixels(series: Any) -> int:
    return int(series.keyframe.imagelength * series.keyframe.imagewidth)


def _gather_levels(everything: list[Any]) -> list[Any]:
    """Give slides the levels that tifffile leaves apart, as it does where the steps are uneven."""
    if not any(series.keyframe.is_tiled for series in everything):
        return everything
    slides: list[Any] = []
    for series in sorted(everything, key=_pixels, reverse=True):
        owner = next((slide for slide in slides if _is_level(series, slide)), None)
        if owner is not None:
            owner.levels[:] = sorted(owner.levels + series.levels, key=_pixels, reverse=True)
        else:
            slides.append(series)
    return sorted(slides, key=everything.index)


def _is_level(series: Any, slide: Any) -> bool:
    page, full = series.keyframe, slide.keyframe
    if not (page.is_tiled and full.is_tiled) or page.subifds or is_associated(series.name):
        return False
    step = round(full.imagewidth / page.imagewidth)
    return (
        step > 1
        and (series.axes, series.dtype) == (slide.axes, slide.dtype)
        and all(
            abs(large / step - small) <= 1 if axis in "YX" else large == small
            for axis, large, small in zip(series.axes, slide.shape, series.shape, strict=True)
        )
    )


def _without_associated(everything: list[Any], ome: dict[Any, ElementTree.Element]) -> list[Any]:
    """Leave out labels and previews: by name, by flag, or as small pictures beside a slide."""
    named = [s for s in everything if not is_associated(s.name) and not s.keyframe.is_reduced]
    named = named or everything
    largest = max(named, key=_pixels)
    if not (largest.keyframe.is_tiled or largest.is_pyramidal):
        return named
    scales = {series: element.get("PhysicalSizeX") for series, element in ome.items()}
    return [
        series
        for series in named
        if series is largest
        or series.is_pyramidal
        or (scales.get(series) and scales[series] == scales.get(largest))
        or (series.keyframe.is_tiled and (series.name or not largest.is_pyramidal))
        or 4 * _pixels(series) > _pixels(largest)
    ]


def _are_loose_pages(tissue: list[Any]) -> bool:
    """Return whether pages were saved one by one; tifffile sorts those by size and type."""
    levels = [level for series in tissue for level in series.levels[1:]]
    if any(
        level.keyframe.is_tiled or level.keyframe.is_reduced or level.keyframe.is_subifd
        for level in levels
    ):
        return False
    unexplained = all(not series.name and set(series.axes) <= set("IYXS") for series in tissue)
    return unexplained and len(tissue) + len(levels) > 1


def _image(series: Any, **details: Any) -> Image:
    page = series.keyframe
    if page.imagedepth > 1:
        raise InputError("TIFF files with three-dimensional tiles are not supported")
    if any(page is None for page in series.pages[-1:]):
        raise InputError("the file is incomplete")
    # The trailing axes lie within a page.
    axes, shape, within = list(series.axes), list(series.shape), 1
    inner = ""
    while shape and within < page.size:
        inner = axes.pop() + inner
        within *= shape.pop()
    # tifffile stores any array as pages, and explains it in a description that outranks the tags.
    if series.kind == "shaped" and page.samplesperpixel > 1:
        if inner in ("ZYX", "CYX") or (inner == "YXC" and page.samplesperpixel != 3):
            details["samples"] = inner.replace("YX", "")
    elif series.kind == "shaped" and shape and _has_channels_last(series):
        axes.pop()
        details["rows"] = shape.pop()
    sizes: dict[str, int] = {}
    for axis, size in zip(axes, shape, strict=True):
        if size > 1:
            if axis in _UNEXPLAINED:
                axis = next((a for a in "ZC" if a not in sizes and a not in series.axes), axis)
            sizes[axis if axis not in sizes else f"{axis}{len(sizes)}"] = size
    planes = math.prod(sizes.values())
    levels = [level for level in series.levels if level.size == planes * level.keyframe.size]
    return Image(levels or [series], sizes, **details)


def _has_channels_last(series: Any) -> bool:
    *_, rows, columns, last = series.shape
    narrow = series.axes.endswith("QYX") and last <= min(_LAST_CHANNELS, rows / 8, columns / 8)
    return bool(narrow or series.axes.endswith("YXC"))
