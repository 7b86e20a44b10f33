"""The table of formats. Each has one module here, which is imported when a file needs it."""

import importlib
import logging
from dataclasses import dataclass
from pathlib import Path

from slide_sequencer.model import InputError
from slide_sequencer.readers.scene import Reader


@dataclass(frozen=True)
class Format:
    """A module with a `FileReader`, its file suffixes, and the extra that installs its library."""

    module: str
    suffixes: str
    extra: str = ""


RASTER = Format("raster", ".png .apng .jpg .jpeg .jpe .jfif .bmp .gif .webp .avif .pgm .ppm .pnm")
TIFF = Format("tiff", ".tif .tiff .btf .tf2 .tf8 .svs .ndpi .qptiff .lsm")
ZARR = Format("ngff", ".zarr")
FORMATS = (
    RASTER,
    TIFF,
    ZARR,
    Format("jpeg2000", ".jp2 .j2k .jpx .jpf"),
    Format("mrc", ".mrc .mrcs"),
    Format("vsi", ".vsi", extra="vsi"),
    Format("fluoview", ".oib .oif", extra="oib"),
    Format("czi", ".czi", extra="czi"),
    Format("nikon", ".nd2", extra="nd2"),
    Format("leica", ".lif", extra="lif"),
    Format("slide", ".mrxs .scn .bif .vms .vmu .svslide .avs .dcm", extra="openslide"),
)
#: Formats without a reader, by suffix. Some begin with a preview that must not pass for the slide.
UNSUPPORTED = {
    ".oir": "Olympus OIR",
    ".isyntax": "Philips iSyntax",
    ".i2syntax": "Philips iSyntax",
    ".ims": "Imaris",
    ".zvi": "Zeiss ZVI",
    ".kfb": "KFBIO",
    ".dm3": "Gatan DM3",
    ".dm4": "Gatan DM4",
    ".heic": "HEIC",
}
_BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes.split()}
SUFFIXES = (*_BY_SUFFIX, *UNSUPPORTED)
#: The XML that describes a set of OME-TIFF files. Opening it opens them.
COMPANION = ".companion.ome"
CONVERT = (
    "convert it to OME-TIFF in the program that wrote it, "
    "or in QuPath (File > Export images > OME TIFF)"
)

# These log each oddity of a file, which would reach the terminal; faults are raised instead.
for _library in ("tifffile", "imagecodecs", "oiffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def is_zarr(path: Path) -> bool:
    """Return whether a path is a Zarr folder, whatever its name."""
    return path.is_dir() and any((path / name).is_file() for name in ("zarr.json", ".zgroup"))


def open_reader(path: Path) -> Reader:
    """Read a file's header with the reader of its format."""
    suffix = path.suffix.lower()
    if suffix in UNSUPPORTED:
        raise InputError(f"{UNSUPPORTED[suffix]} is not supported; {CONVERT}")
    entry = ZARR if path.is_dir() else _BY_SUFFIX.get(suffix, RASTER)
    if entry is not ZARR:
        if not path.stat().st_size:
            raise InputError("the file is empty")
        if entry in (RASTER, TIFF):  # renaming a file does not convert it, but people try
            with path.open("rb") as file:
                entry = TIFF if file.read(2) in (b"II", b"MM") else RASTER
    try:
        module = importlib.import_module(f"{__name__}.{entry.module}")
    except ImportError as error:
        if not entry.extra:
            raise
        raise InputError(
            f"{suffix} files need an extra; install it with: "
            f'pip install "napari-slide-sequencer[{entry.extra}]"'
        ) from error
    reader: Reader = module.FileReader(path)
    return reader
