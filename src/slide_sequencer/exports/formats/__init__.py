"""The table of export formats. Each has one module here, which is imported when it is used."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from slide_sequencer.model import InputError, Work

if TYPE_CHECKING:
    from slide_sequencer.stack import Stack
    from slide_sequencer.stack.surfaces import Surface

#: How pixels may be compressed; the first is the default.
COMPRESSIONS = ("lossless", "jpeg")


@dataclass(frozen=True)
class Output:
    """Where and how a format writes.

    Attributes
    ----------
    path
        An empty file or folder under a temporary name.
    name
        The name that it is given afterwards.
    compression
        One of `COMPRESSIONS`.
    notes
        The format may add what it finds out while writing.
    surface
        For a mesh, the one to write in place of the tissue's.
    """

    path: Path
    name: str
    compression: str
    notes: list[str] = field(default_factory=list)
    surface: "Surface | None" = None


@dataclass(frozen=True)
class Writer:
    """What the module of a format provides, as its ``WRITER``.

    Attributes
    ----------
    write
        Called as ``write(stack, output, work)``.
    size
        The bytes that it will write, before any compression.
    check
        Raises `InputError` if the format cannot hold the stack. Otherwise it returns what the
        user should know about how it is held. It reads no pixels.
    may_replace
        Whether what lies at a path is an earlier export, by the mark inside it. It may raise if
        that is of another format. A plain folder goes by its record.
    """

    write: Callable[["Stack", Output, Work], None]
    size: Callable[["Stack"], int]
    check: Callable[["Stack"], list[str]] = lambda stack: []
    may_replace: Callable[[Path], bool] = lambda path: False


@dataclass(frozen=True)
class Format:
    """One row of the table.

    Attributes
    ----------
    purpose
        The programs or the job that it is for.
    suffixes
        How the output's name ends, the usual one first; none for a plain folder.
    is_volume
        Whether it puts all sections into one array, of one type and at one scale.
    is_folder
        Whether it makes a folder.
    holds_record
        Whether the order table and the record go into that folder, and not beside it.
    takes_jpeg
        Whether it can compress as JPEG.
    takes
        Those of ``tissue_only``, ``even``, ``crop`` and ``stain`` that it can honour.
    """

    module: str
    title: str
    purpose: str
    suffixes: tuple[str, ...] = ()
    is_volume: bool = False
    is_folder: bool = False
    holds_record: bool = False
    takes_jpeg: bool = False
    takes: tuple[str, ...] = ("tissue_only", "even", "crop", "stain")

    def named(self, name: str) -> str:
        """Return a name that suits this format, with its suffix in place of another format's."""
        known = (suffix for entry in FORMATS.values() for suffix in entry.suffixes)
        suffix = max((s for s in known if name.lower().endswith(s)), key=len, default="")
        if suffix in self.suffixes:
            return name
        return name[: len(name) - len(suffix)] + "".join(self.suffixes[:1])

    @property
    def writer(self) -> Writer:
        return resolve_name(f"{__name__}.{self.module}:WRITER")


FORMATS = {
    "ome-tiff": Format(
        "ome_tiff",
        "OME-TIFF stack",
        "QuPath, Fiji, napari",
        (".ome.tif", ".ome.tiff", ".tif", ".tiff"),
        is_volume=True,
        takes_jpeg=True,
    ),
    "imagej": Format("imagej", "ImageJ hyperstack", "Fiji", (".tif", ".tiff"), is_volume=True),
    "ome-zarr": Format(
        "ome_zarr",
        "OME-Zarr volume",
        "large volumes",
        (".ome.zarr", ".zarr"),
        is_volume=True,
        is_folder=True,
    ),
    "nifti": Format(
        "nifti", "NIfTI volume", "ITK-SNAP, 3D Slicer, ANTs", (".nii.gz", ".nii"), is_volume=True
    ),
    # VALIS would take a table and a record in the folder for slides.
    "sections": Format(
        "sections", "One OME-TIFF a section", "ABBA, QuPath, VALIS", is_folder=True, takes_jpeg=True
    ),
    "files": Format(
        "files",
        "Numbered originals",
        "archives, any program",
        is_folder=True,
        holds_record=True,
        takes=("stain",),
    ),
    "quicknii": Format(
        "quicknii", "QuickNII folder", "QuickNII, DeepSlice", is_folder=True, holds_record=True
    ),
    "sheet": Format(
        "sheet", "Contact sheet", "re-sorting the glass slides", (".pdf", ".png"), takes=()
    ),
    "table": Format("table", "Order table alone", "spreadsheets, scripts", (".csv",), takes=()),
    "mesh": Format(
        "mesh",
        "Surface of the tissue",
        "Blender, MeshLab, 3-D printing",
        (".stl", ".ply", ".obj"),
        takes=("tissue_only", "crop", "stain"),
    ),
    "features": Format(
        "features", "Areas and shapes", "spreadsheets, scripts", (".csv",), takes=("stain",)
    ),
}


def choose_format(out: Path, name: str | None = None) -> str:
    """Return the format of an output: the one named, or else the one that its name implies.

    Raises
    ------
    InputError
        If there is no such format, or it does not suit the output's name.
    """
    ending = out.name.lower()
    if name is None:
        for name, entry in FORMATS.items():
            if ending.endswith(entry.suffixes):
                return name
        endings = ", ".join(dict.fromkeys(e.suffixes[0] for e in FORMATS.values() if e.suffixes))
        folders = ", ".join(name for name, entry in FORMATS.items() if not entry.suffixes)
        raise InputError(
            f"The name {out.name} does not tell the format. End it in one of {endings}, "
            f"or choose a format that makes a folder: {folders}."
        )
    if name not in FORMATS:
        raise InputError(f"There is no format '{name}'. Choose from: {', '.join(FORMATS)}.")
    suffixes = FORMATS[name].suffixes
    if suffixes and not ending.endswith(suffixes):
        raise InputError(f"For {name}, the name {out.name} must end in {' or '.join(suffixes)}.")
    if name == "imagej" and ending.endswith((".ome.tif", ".ome.tiff")):
        raise InputError(f"Other programs would take {out.name} for OME-TIFF. Leave out .ome.")
    return name
