"""The tissue's surface as STL, PLY or OBJ, in millimetres."""

from pathlib import Path
from typing import cast

from slide_sequencer.exports.formats import Output, Writer
from slide_sequencer.model import InputError, Work
from slide_sequencer.readers import OUTPUT_MARK
from slide_sequencer.saving.paths import SOFTWARE
from slide_sequencer.stack import Stack
from slide_sequencer.stack.surfaces import Surface, tissue_surface

#: STL has this many bytes for a remark. The other formats' remarks start within as many.
HEADER = 80
#: The bytes of a usual surface as STL.
USUAL_SIZE = 10_000_000
UNCALIBRATED = (
    "A mesh is in millimetres, so it needs the pixel size and the sections' thickness. "
    "Enter them, or give --pixel-size and --spacing."
)


def check(stack: Stack) -> list[str]:
    """Refuse a stack whose size is unknown."""
    if not (stack.pixel_size and stack.spacing):
        raise InputError(UNCALIBRATED)
    return [] if stack.result.settings.aligned else ["The sections are not aligned."]


def write(stack: Stack, output: Output, work: Work) -> None:
    """Find the surface and write it."""
    surface = output.surface or tissue_surface(stack, work=work)
    output.path.write_bytes(_file(surface, Path(output.name).suffix))
    output.notes.append(f"The surface encloses {surface.volume_text}.")


def _file(surface: Surface, suffix: str) -> bytes:
    """Return the file of a surface, with x along the columns, y the rows and z the stack."""
    import trimesh

    if not surface.voxel:
        raise InputError(UNCALIBRATED)
    mesh = trimesh.Trimesh(
        (surface.vertices * surface.voxel)[:, ::-1], surface.faces, process=False
    )
    remark, kind = f"{SOFTWARE}; millimetres", suffix.lower()[1:]
    if kind == "obj":
        return cast("str", mesh.export(file_type=kind, header=remark)).encode()
    data = cast("bytes", mesh.export(file_type=kind))
    if kind == "stl":
        return remark.encode().ljust(HEADER) + data[HEADER:]
    magic, form, rest = data.split(b"\n", 2)
    return b"\n".join([magic, form, f"comment {remark}".encode(), rest])


def may_replace(path: Path) -> bool:
    """Return whether a mesh is an earlier export."""
    with path.open("rb") as file:
        return OUTPUT_MARK.encode() in file.read(2 * HEADER)


WRITER = Writer(write, lambda stack: USUAL_SIZE, check, may_replace)
