"""Files and the sample to layers, and layers to files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import npe2
from napari.layers import Image

from slide_sequencer import api
from slide_sequencer.exports import Export
from slide_sequencer.model import InputError, Result, Work
from slide_sequencer.plugin.adoption import read_stack
from slide_sequencer.plugin.layers import LayerData, layer_data, project_data
from slide_sequencer.plugin.looks import in_colors_of
from slide_sequencer.plugin.messages import notify
from slide_sequencer.plugin.planes import Planes, planes_of
from slide_sequencer.project import Project
from slide_sequencer.readers import is_readable, read_series
from slide_sequencer.sample import shuffled_sample
from slide_sequencer.saving import is_project, is_table

SAMPLE_NAME = "Shuffled sections"


def can_read(paths: Sequence[Path]) -> bool:
    """Whether some of these are images, a folder of them, an order table or a project file."""
    return any(is_readable(path) or is_table(path) or is_project(path) for path in paths)


def open_project(paths: Sequence[Path], *, work: Work | None = None, **options: Any) -> Project:
    """Open images, folders, an order table or a project file; `options` are for the images."""
    single = paths[0] if len(paths) == 1 else None
    result = api.open(list(paths), progress=work.progress if work else None, **options)
    return Project(result, path=single if single and is_project(single) else None)


def read_layers(
    paths: Sequence[Path], *, together: bool = False, work: Work | None = None
) -> list[LayerData]:
    """Open paths as layers.

    napari reads files that are dropped together one by one. So a file with one section becomes
    a 2-D layer, and several such layers are then adopted as one series.
    """
    # Each file of a multi-file OME-TIFF would otherwise open the whole set again.
    options = {"whole_set": False} if all(map(is_readable, paths)) else {}
    project = open_project(paths, work=work, together=together, **options)
    first, *others = project.result.series.sections
    flat = not others and first.path is not None and first.path.samefile(paths[0])
    return layer_data(Planes(project), flat=True) if flat else project_data(project)


def sample_project() -> Project:
    """Generate the shuffled sample."""
    images, _ = shuffled_sample()
    names = [f"slide {number}" for number in range(1, len(images) + 1)]
    return Project(Result.as_read(read_series(images, name=SAMPLE_NAME, names=names)))


def write_layers(
    path: Path, layers: Sequence[LayerData], *, format: str | None = None, work: Work | None = None
) -> list[str]:
    """Export the series that image layers show, with all its channels.

    napari's dialog has asked before an existing file is chosen.

    Raises
    ------
    InputError
        If the layers are not one series, or the export fails.
    """
    shown = [planes_of(data) for data, _, _ in layers]
    if len(layers) == 1 and not shown[0] and not format and _is_plain_tiff(path):
        # napari may pick this writer for any image, which must then be saved as without it.
        return npe2.write(str(path), list(layers), plugin_name="napari.")
    if len(layers) > 1 and (None in shown or len(set(shown)) > 1):
        raise InputError("Select the layers of one series to save it with Slide Sequencer.")
    if shown[0]:
        result = shown[0].project.result
    else:
        data, options, _ = layers[0]
        wanted = ("name", "rgb", "multiscale", "scale", "units", "colormap")
        layer = Image(data, **{name: options[name] for name in wanted if name in options})
        result = in_colors_of(Result.as_read(read_stack([layer])), [layer])
    export = Export(result, path, format=format)
    paths = export.write(overwrite=True, work=work)
    if export.notes:
        notify(" ".join(export.notes))
    return list(map(str, paths))


def _is_plain_tiff(path: Path) -> bool:
    return path.suffix.lower() in (".tif", ".tiff") and not path.stem.lower().endswith(".ome")
