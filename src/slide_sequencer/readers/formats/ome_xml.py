"""What OME-XML says about the images of a data set, and which of them are tissue."""

import functools
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from slide_sequencer.model import InputError
from slide_sequencer.readers.formats.metadata import is_associated, micrometres
from slide_sequencer.readers.limits import MAX_CHANNELS, MAX_SECTIONS

#: Bio-Formats only numbers the images of a file whose pyramids it flattens.
_NUMBERED = re.compile(r"(Series |.*#)\d+|")
#: A level is at least this many times smaller than the one before.
LEAST_STEP = 1.5
#: A picture of the label or the whole glass has pixels at least this many times the scan's.
OVERVIEW_STEP = 10
#: The root's own UUID, which is all that differs between the files of a set.
_OWN_UUID = re.compile(r"""(<(?:\w+:)?OME\s[^>]*?)\bUUID=["']([^"']*)["']""")


def parse(xml: str) -> tuple[Element, str]:
    """Return the root of OME-XML, which is empty if it is malformed, and the file's UUID.

    The files of a set share one root, which must not be changed.
    """
    own = _OWN_UUID.search(xml)
    return _parse(xml[: own.end(1)] + xml[own.end() :] if own else xml), uuid_of(xml)


def uuid_of(xml: str) -> str:
    """Return what the file with this XML calls itself, if it says."""
    return own[2] if (own := _OWN_UUID.search(xml)) else ""


@functools.lru_cache(maxsize=2)
def _parse(xml: str) -> Element:
    try:
        return fromstring(xml)
    except ParseError:
        return Element("OME")


class File(NamedTuple):
    """A file as the XML refers to it; both are empty for the one that holds the XML."""

    uuid: str
    name: str


@dataclass(frozen=True, eq=False)
class OmeImage:
    """One ``Image`` element."""

    element: Element

    @property
    def name(self) -> str:
        return self.element.get("Name", "")

    @cached_property
    def pixels(self) -> Element:
        return next(self.element.iterfind("{*}Pixels"))

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(self.pixels.attrib["SizeY"]), int(self.pixels.attrib["SizeX"])

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The pages along T, Z and C. A colour page is one channel."""
        samples = (int(c.get("SamplesPerPixel", 1)) for c in self.pixels.iterfind("{*}Channel"))
        times, frames, channels = (int(self.pixels.attrib[f"Size{axis}"]) for axis in "TZC")
        if times * frames > MAX_SECTIONS or channels > MAX_CHANNELS:
            raise InputError(
                f"it claims {times * frames:,} planes of {channels:,} channels; "
                f"the limits are {MAX_SECTIONS:,} and {MAX_CHANNELS:,}"
            )
        return {"T": times, "Z": frames, "C": max(1, channels // next(samples, 1))}

    @property
    def layout(self) -> object:
        return self.sizes, self.pixels.get("SizeC"), self.pixels.get("Type")

    @property
    def pixel_size(self) -> float | None:
        get = self.pixels.get
        return micrometres(get("PhysicalSizeX"), get("PhysicalSizeXUnit", "µm"))

    @cached_property
    def planes(self) -> dict[tuple[int, ...], tuple[File, int]]:
        """The file and page of each ``(t, z, c)``."""
        order = self.pixels.attrib["DimensionOrder"][2:]
        steps = {a: math.prod(self.sizes[b] for b in order[: order.index(a)]) for a in "TZC"}
        total, planes = math.prod(self.sizes.values()), {}
        entries = self.pixels.findall("{*}TiffData")
        for entry in entries:
            uuid = entry.find("{*}UUID")
            file = File("", "") if uuid is None else File(uuid.text or "", uuid.get("FileName", ""))
            first = sum(int(entry.get(f"First{axis}", 0)) * step for axis, step in steps.items())
            everything = len(entries) == 1 and "IFD" not in entry.attrib
            count = int(entry.get("PlaneCount", total if everything else 1))
            numbers = range(first, min(first + count, total))
            for number, page in zip(numbers, itertools.count(int(entry.get("IFD", 0)))):
                planes[tuple(number // steps[a] % self.sizes[a] for a in "TZC")] = file, page
        return planes

    @cached_property
    def frames(self) -> list[int]:
        """The places along z that have some plane."""
        return sorted({z for _, z, _ in self.planes})

    @cached_property
    def frames_in(self) -> dict[File, list[int]]:
        """The frames that each file starts or, if it starts none, holds some plane of."""
        started: dict[File, set[int]] = defaultdict(set)
        held: dict[File, set[int]] = defaultdict(set)
        for (t, z, c), (file, _) in self.planes.items():
            (held if t or c else started)[file].add(z)
        return {file: sorted(frames) for file, frames in (held | started).items()}

    def files_of(self, frame: int) -> list[File]:
        """Return the files that hold a frame's channels and times."""
        keys = itertools.product(range(self.sizes["T"]), [frame], range(self.sizes["C"]))
        return [self.planes[key][0] for key in keys if key in self.planes]


@dataclass
class Tissue:
    """An image with the images that are its reduced levels."""

    image: OmeImage
    levels: list[OmeImage] = field(default_factory=list)


def find_tissue(images: Sequence[OmeImage], *, flattened: bool) -> tuple[list[Tissue], list[str]]:
    """Return the images that are tissue, and the names of those only guessed not to be.

    Parameters
    ----------
    flattened
        Whether levels, label and macro image may follow a slide as images with only a number.
    """
    found: list[Tissue] = []
    for image in images:
        if flattened and found and _is_reduced(image, found[-1]):
            # An Aperio thumbnail has any size, and is too lossy to stand in for the slide.
            step = found[-1].image.shape[1] / image.shape[1]
            if abs(step / round(step) - 1) < 0.02 and image.layout == found[-1].image.layout:
                found[-1].levels.append(image)
        else:
            found.append(Tissue(image))
    # A label may have levels too, and may come before the scan.
    scans = [each for each in found if not _is_label(each.image)]
    if not scans:
        return found, []
    finest = min(scans, key=lambda each: each.image.pixel_size or math.inf)
    guessed = [each for each in scans if flattened and _is_overview(each, finest)]
    return [each for each in scans if each not in guessed], [each.image.name for each in guessed]


def _is_label(image: OmeImage) -> bool:
    lines = (image.element.findtext("{*}Description") or "").splitlines()
    return is_associated(image.name) or any(
        re.fullmatch(r"(label|macro) \d+x\d+", s) for s in lines
    )


def _is_reduced(image: OmeImage, tissue: Tissue) -> bool:
    """Whether an image shows the same as the one before it, only smaller."""
    full, previous = tissue.image, (tissue.levels or [tissue.image])[-1]
    (rows, columns), (full_rows, full_columns) = image.shape, full.shape
    # Some scanners pad each level to whole tiles. Other scenes would have the same pixel size.
    slack = 0.0 if image.pixel_size == full.pixel_size else 0.03
    longer = max(full_rows, full_columns)
    return (
        bool(_NUMBERED.fullmatch(image.name))
        and not _is_label(image)
        and (full_columns > LEAST_STEP * columns and previous.shape[1] > columns)
        and abs(rows * full_columns - columns * full_rows)
        <= 2 * longer + slack * rows * full_columns
    )


def _is_overview(tissue: Tissue, slide: Tissue) -> bool:
    """Whether an image that is not named so is a photograph of the label or the whole glass."""
    image, finest = tissue.image, slide.image.pixel_size
    if image.sizes != {"T": 1, "Z": 1, "C": 1} or image.shape == slide.image.shape:
        return False
    if finest and image.pixel_size:
        return image.pixel_size >= OVERVIEW_STEP * finest
    lesser = finest or (slide.levels and not tissue.levels)
    return bool(lesser and _NUMBERED.fullmatch(image.name))
