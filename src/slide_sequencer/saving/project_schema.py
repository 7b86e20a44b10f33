"""What a project file holds. Sections are referred to by their index in `Saved.sections`."""

import base64
import json
import math
import re
import zlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from slide_sequencer.model import HandPose, InputError, JoinScore, MaskEdit, Pose, Run, Settings
from slide_sequencer.model.result import STIFFNESS_RANGE
from slide_sequencer.saving.bounds import MOST, SIZES, is_plausible
from slide_sequencer.saving.by_hand import ByHand
from slide_sequencer.saving.drawings import SavedDrawing
from slide_sequencer.saving.fit import SavedFit
from slide_sequencer.saving.json_files import read_json

#: Raised with each change that an earlier version of the program would misread.
FORMAT = 2
#: Masks are painted on reduced copies, which are far smaller than this.
MAX_MASK_PIXELS = 2**24


@dataclass(frozen=True)
class SavedMask:
    """Brush strokes, as in `MaskEdit`, with its bytes in Base64."""

    shape: tuple[int, int]
    strokes: str

    @classmethod
    def of(cls, edit: MaskEdit) -> "SavedMask":
        return cls(edit.shape, base64.b64encode(edit.packed).decode())

    @property
    def edit(self) -> MaskEdit:
        return MaskEdit(self.shape, base64.b64decode(self.strokes))


@dataclass(frozen=True)
class SavedSection:
    """One section.

    Attributes
    ----------
    file
        Relative to `Saved.root`; None for an array.
    fingerprint, shape, scale, sketch
        As in `Content`. Format 1 has only a weaker fingerprint.
    stain, found_stain
        As the user named it, and as the images show it.
    """

    name: str
    file: str | None = None
    part: str = ""
    fingerprint: str = ""
    shape: tuple[int, int] | None = None
    scale: float = 1.0
    sketch: str = ""
    pose: Pose | None = None
    hand_pose: HandPose | None = None
    mask: SavedMask | None = None
    stain: str | None = None
    found_stain: str | None = None


@dataclass(frozen=True)
class Saved:
    """A whole project file.

    Attributes
    ----------
    root, absolute_root
        The folder that holds all images, from the project file and in full.
    folders
        Those that were opened whole, relative to the root.
    sections
        In input order.
    gaps
        Each section that left a gap, with the gap's index in `order`.
    channel
        The name of the channel to order by, whose place in `settings` may no longer hold.
    run, by_hand
        They name sections by their index, as text.
    """

    format: int
    software: str
    name: str
    root: str
    absolute_root: str
    sections: list[SavedSection]
    order: list[int | None]
    aside: list[tuple[int, str]] = field(default_factory=list)
    gaps: list[tuple[int, int]] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    spacing: float | None = None
    kept: list[int] = field(default_factory=list)
    confirmed: list[tuple[int, int]] = field(default_factory=list)
    first: int | None = None
    last: int | None = None
    orientation: Pose = field(default_factory=Pose)
    scores: list[tuple[int, int, JoinScore]] = field(default_factory=list)
    unsure_faces: list[int] = field(default_factory=list)
    settings: Settings = field(default_factory=Settings)
    channel: str | None = None
    run: Run | None = None
    by_hand: ByHand | None = None
    drawings: list[SavedDrawing] = field(default_factory=list)
    fit: SavedFit | None = None

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012


@cache
def _adapter() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(Saved)


def dump(saved: Saved) -> str:
    """Return the text of a project file, which is ASCII, so that no editor can garble it."""
    return json.dumps(_adapter().dump_python(saved, exclude_none=True, warnings=False)) + "\n"


def load(path: Path) -> Saved:
    """Read and check a project file.

    Raises
    ------
    InputError
        If it is none, is damaged, or is of a later format.
    """
    from pydantic import ValidationError

    data = read_json(path, "a project file")
    if not isinstance(data, dict) or not {"format", "sections"} <= data.keys():
        raise InputError(f"{path.name} is not a Slide Sequencer project file.")
    if isinstance(data["format"], int) and data["format"] > FORMAT:
        raise InputError(f"{path.name} is from a later Slide Sequencer. Update to open it.")
    try:
        saved: Saved = _adapter().validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    else:
        problem = _inconsistency(saved)
    if problem:
        raise InputError(f"{path.name} is damaged: {problem}.")
    return saved


def _inconsistency(saved: Saved) -> str:
    """Return what is wrong with values that have the right types, or nothing."""
    settings = saved.settings
    placed = [index for index in saved.order if index is not None]
    if sorted(placed + [index for index, _ in saved.aside]) != list(range(len(saved.sections))):
        return "order and aside do not hold each section once"
    owners = dict(saved.gaps)
    if len(owners) < len(saved.gaps) or not owners.keys() <= dict(saved.aside).keys():
        return "gaps are not those of sections set aside"
    paths = (saved.root, saved.absolute_root, *saved.folders, *(s.file for s in saved.sections))
    if any(re.search("[\0\ud800-\udc7f\udd00-\udfff]", path) for path in paths if path):
        return "a path is impossible"
    sizes = [settings.thickness, settings.pixel_size, saved.spacing]
    counts, poses = [settings.interval], [saved.orientation]
    for section in saved.sections:
        sizes.append(section.scale)
        counts += section.shape or ()
        poses += section.pose or Pose(), Pose((section.hand_pose or HandPose()).angle or 0)
    if not all(size is None or SIZES[0] <= size <= SIZES[1] for size in sizes):
        return "a size is out of range"
    if not all(0 < count < MOST for count in counts):
        return "a shape or the interval is out of range"
    if (settings.channel or 0) < 0:
        return "the channel is negative"
    if not all(map(is_plausible, poses)) or saved.orientation.scale != 1:
        return "a pose is out of range"
    if not STIFFNESS_RANGE[0] <= settings.stiffness <= STIFFNESS_RANGE[1]:
        return "the stiffness is out of range"
    if saved.fit and not saved.fit.is_whole():
        return "a warp cannot be read"
    if saved.by_hand and not saved.by_hand.is_whole():
        return "a placement or a landmark is out of range"
    if any(not 0 <= score.confidence <= 1 for _, _, score in saved.scores):
        return "a confidence is out of range"
    for section in saved.sections:
        if section.mask and not _is_whole(section.mask):
            return f"the mask of {section.name} cannot be read"
    colors = (look.color for look in settings.looks.values() if look.color)
    if not all(re.fullmatch("#[0-9a-fA-F]{6}", color) for color in colors):
        return "a colour is not of the form #rrggbb"
    return next(
        (f"the layer {d.name} cannot be read" for d in saved.drawings if not d.is_whole()), ""
    )


def _is_whole(mask: SavedMask) -> bool:
    size = math.prod(mask.shape)
    if min(mask.shape) < 1 or size > MAX_MASK_PIXELS:
        return False
    stream = zlib.decompressobj()
    try:
        return len(stream.decompress(mask.edit.packed, size + 1)) == size and stream.eof
    except (ValueError, zlib.error):
        return False
