"""The TIFF family: plain, BigTIFF, ImageJ, OME, SVS, NDPI and QPTIFF."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile

from slide_sequencer.model import Array, InputError, Region
from slide_sequencer.readers.formats import CONVERT, tiff_metadata
from slide_sequencer.readers.formats.metadata import upright
from slide_sequencer.readers.formats.ome_set import is_spread, read_set
from slide_sequencer.readers.formats.ome_xml import parse
from slide_sequencer.readers.formats.tiff_layout import Image, find_images
from slide_sequencer.readers.formats.tiff_pages import COLOUR, Pages, is_raw
from slide_sequencer.readers.limits import check_scene
from slide_sequencer.readers.pyramid import whole
from slide_sequencer.readers.resample import full_scale
from slide_sequencer.readers.scene import Level, Reader, Scene, name_channels

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE)
_OPACITY = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


class FileReader(Reader):
    """Gives pixels as a viewer shows them: grey from black, colour as RGB, and upright."""

    def __init__(self, path: Path) -> None:
        self._file = TiffFile(path)
        self._pages = Pages()
        with self._file as file:
            if not file.pages:
                raise InputError("the file is damaged or incomplete (it has no image directory)")
            self.software = file.pages.first.software
            root, uuid = parse(file.ome_metadata or "")
            if found := read_set(path, file, root, uuid):
                self._images, self.slide, self.linked = found.images, found.slide, found.linked
                self.left_out, self.missing = found.left_out, found.missing
            else:
                ome = root.findall("{*}Image/{*}Pixels")
                # The XML of a set that the file is not part of says nothing about its pages.
                if is_spread(root):
                    file.is_ome = file.is_mmstack = False
                self._images, self.paged = find_images(file, ome)
            self.scenes = [self._describe(image) for image in self._images]
            for image, scene in zip(self._images, self.scenes, strict=True):
                check_scene(scene)
                if not image.entire:  # each of its files answers for itself
                    self._check_complete(image)

    def _check_complete(self, image: Image) -> None:
        for level in image.levels:
            last = level[len(level) - 1]
            ends = np.add(last.dataoffsets, last.databytecounts)
            enough = len(ends) >= math.prod(last.keyframe.chunked) or is_raw(last.keyframe)
            if not enough or ends.max() > last.parent.filehandle.size:
                raise InputError("the file is incomplete")

    def _describe(self, image: Image) -> Scene:
        page = image.levels[0][0].keyframe
        if page.dtype is None:
            raise InputError(f"its {page.bitspersample}-bit samples are not supported")
        if page.compression not in TIFF.DECOMPRESSORS:
            raise InputError(f"its compression is not supported; {CONVERT}")
        converted = (
            page.photometric == PHOTOMETRIC.YCBCR and page.compression in TIFF.IMAGE_COMPRESSIONS
        )
        if not (page.photometric in (*_GREY, PHOTOMETRIC.RGB) or converted or _is_cmyk(page)):
            raise InputError("its colour space is not supported; save it as RGB or grey")
        stated = tiff_metadata.read(self._file, image)
        palette = self._palette(image) is not None
        alpha = self._has_alpha(image)
        samples = 3 if palette or _is_cmyk(page) else page.samplesperpixel - alpha
        count, frames = image.axes.channels, image.axes.frames
        levels = tuple(self._level(level[0].keyframe) for level in image.levels)
        if image.rows:
            levels, samples = (Level((image.rows, page.imagelength), band=1),), page.imagewidth
        elif image.samples == "Z":
            frames, samples = samples, 1
        colour = page.photometric in COLOUR or palette or _is_cmyk(page)
        if colour and samples == 3 and image.samples == "S":
            channels = name_channels(count, stated.channels, colour=[True] * count)
        else:
            channels = name_channels(count * samples, stated.channels)
        return Scene(
            levels,
            np.dtype(np.uint8 if palette or page.dtype == bool else page.dtype),
            channels,
            alpha=alpha,
            frames=frames,
            times=image.axes.times,
            focus=image.focus,
            pixel_size=stated.pixel_size,
            pixel_height=stated.pixel_height,
            spacing=stated.spacing,
            dpi=stated.dpi,
            name=image.name,
            stack=image.stack,
            entire=image.entire,
            revision=image.revision,
        )

    def _level(self, page: Any) -> Level:
        rows, columns = page.imagelength, page.imagewidth
        if (orientation := _orientation(page)) != 1:
            shape = (columns, rows) if orientation > 4 else (rows, columns)
            return Level(shape, band=shape[0])
        return Level((rows, columns), 0 if page.is_tiled or is_raw(page) else page.rowsperstrip)

    def _has_alpha(self, image: Image) -> bool:
        page = image.levels[0][0].keyframe
        base = 3 if page.photometric in COLOUR else 1
        flagged = len(page.extrasamples) == 1 and page.extrasamples[0] in _OPACITY
        plain = image.axes.channels == 1 and image.samples == "S"
        if not (flagged and plain and page.samplesperpixel == base + 1):
            return False
        if page.dtype == np.uint8 and page.planarconfig == 1:
            return True
        # Some writers flag any fourth channel as opacity. A real one is opaque in the middle.
        row = page.imagelength // 2
        middle = self._pages.read(image, 0, 0, (slice(row, row + 1), slice(0, page.imagewidth)))
        opaque, clear = middle[..., -1] == full_scale(page.dtype), middle[..., -1] == 0
        return bool(opaque.mean() > 0.1 and (opaque | clear).mean() > 0.9)

    def _palette(self, image: Image) -> Array | None:
        """Return the colours of an indexed picture; a microscope's display ramp is not one."""
        page = image.levels[0][0].keyframe
        if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None:
            return None
        colours = page.colormap.T.astype(int)
        ramp = (np.diff(colours, axis=0) >= 0).all() and len(np.unique(colours, axis=0)) > 128
        if ramp or page.bitspersample > 8 or image.axes.channels * page.samplesperpixel > 1:
            return None
        return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)

    def color_profile(self, scene: int) -> bytes | None:
        page = self._images[scene].levels[0][0].keyframe
        if (tag := page.tags.get("InterColorProfile")) is None:
            return None
        with Path(page.parent.filehandle.path).open("rb") as file:  # tifffile's handle is closed
            file.seek(tag.valueoffset)
            return file.read(tag.valuebytecount)

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        image = self._images[scene]
        page = image.levels[level][0].keyframe
        orientation = _orientation(page)
        stored = region if orientation == 1 else whole((page.imagelength, page.imagewidth))
        planes = [
            self._plane(image, level, frame, time, channel, stored)
            for channel in range(image.axes.channels)
        ]
        pixels = np.dstack(planes) if len(planes) > 1 else planes[0]
        if (palette := self._palette(image)) is not None:
            pixels = palette[pixels[..., 0].astype(np.uint8)]
        elif pixels.dtype == bool:
            pixels = (pixels ^ (page.photometric == PHOTOMETRIC.MINISWHITE)) * np.uint8(255)
        elif _is_cmyk(page):
            light = 1 - pixels / np.float32(white := full_scale(pixels.dtype))
            pixels = np.rint(light[..., :3] * light[..., 3:] * white).astype(pixels.dtype)
        elif page.photometric == PHOTOMETRIC.MINISWHITE:
            shown = pixels[..., : len(self.scenes[scene].channels)]
            white = {"u": 2**page.bitspersample - 1, "i": -1, "f": 1}[pixels.dtype.kind]
            np.subtract(white, shown, out=shown)
        return pixels if orientation == 1 else upright(pixels, orientation)[region]

    def _plane(
        self, image: Image, level: int, frame: int, time: int, channel: int, region: Region
    ) -> Array:
        number = image.axes.number(frame, time, channel, image.position)
        if image.rows:
            along = region[1], slice(0, image.levels[0][0].keyframe.imagewidth)
            pages = range(number * image.rows, (number + 1) * image.rows)[region[0]]
            return np.stack([self._pages.read(image, 0, page, along)[..., 0] for page in pages])
        samples = self._pages.read(image, level, number, region)
        return samples[..., frame : frame + 1] if image.samples == "Z" else samples


def _is_cmyk(page: Any) -> bool:
    return bool(page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel == 4)


def _orientation(page: Any) -> int:
    """Return how a camera's picture is turned. Slide viewers ignore this in tiled files."""
    orientation = page.tags.valueof("Orientation", 1)
    return int(orientation) if orientation in range(1, 9) and not page.is_tiled else 1
