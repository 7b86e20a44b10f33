"""The surface of the tissue, or of each label, as STL, PLY or OBJ, in millimetres."""

from pathlib import Path
from typing import cast

from slide_sequencer.exports.formats import Output, Writer
from slide_sequencer.model import InputError, Work
from slide_sequencer.readers import OUTPUT_MARK
from slide_sequencer.saving.paths import SOFTWARE
from slide_sequencer.stack import Stack
from slide_sequencer.stack.surfaces import Surface, joined, label_surfaces, tissue_surface

#: STL has this many bytes for a remark. The other formats' remarks start within as many.
HEADER = 80
#: The bytes of a usual surface as STL.
USUAL_SIZE = 10_000_000
#: The volumes of up to this many labels are stated one by one.
MOST_STATED = 100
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
    """Find the surfaces and write them."""
    if output.surface or stack.labels != (True,):
        surfaces = {"surface": output.surface or tissue_surface(stack, work=work)}
    else:
        surfaces = {f"label_{n:.0f}": s for n, s in label_surfaces(stack, work=work).items()}
        if not surfaces:
            raise InputError("The label images hold no label above 0, so there is no surface.")
        if len(surfaces) <= MOST_STATED:
            output.notes.extend(f"{name} encloses {s.volume_text}." for name, s in surfaces.items())
    output.path.write_bytes(_file(surfaces, Path(output.name).suffix))
    output.notes.append(f"The surface encloses {joined([*surfaces.values()]).volume_text}.")


def _file(surfaces: dict[str, Surface], suffix: str) -> bytes:
    """Return the file, with x along the columns, y the rows and z the stack; OBJ keeps names."""
    import trimesh

    def mesh(surface: Surface) -> trimesh.Trimesh:
        if not surface.voxel:
            raise InputError(UNCALIBRATED)
        vertices = (surface.vertices * surface.voxel)[:, ::-1]
        return trimesh.Trimesh(vertices, surface.faces, process=False)

    remark, kind = f"{SOFTWARE}; millimetres", suffix.lower()[1:]
    if kind == "obj":
        scene = trimesh.Scene()
        for name, surface in surfaces.items():
            scene.add_geometry(mesh(surface), geom_name=name)
        return cast("str", scene.export(file_type=kind, header=remark)).encode()
    data = cast("bytes", mesh(joined([*surfaces.values()])).export(file_type=kind))
    if kind == "stl":
        return remark.encode().ljust(HEADER) + data[HEADER:]
    magic, form, rest = data.split(b"\n", 2)
    return b"\n".join([magic, form, f"comment {remark}".encode(), rest])


def may_replace(path: Path) -> bool:
    """Return whether a mesh is an earlier export."""
    with path.open("rb") as file:
        return OUTPUT_MARK.encode() in file.read(2 * HEADER)


WRITER = Writer(write, lambda stack: USUAL_SIZE, check, may_replace)
