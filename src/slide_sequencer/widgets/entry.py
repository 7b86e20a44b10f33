"""The reader, sample and writer that the manifest names.

With a window they work behind a progress dialog. Without one, Qt is never imported.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import napari

from slide_sequencer.mapping.carrying import are_marks
from slide_sequencer.model import Cancelled, InputError, Work
from slide_sequencer.plugin import io
from slide_sequencer.plugin.layers import LayerData, layer_data
from slide_sequencer.plugin.planes import Planes
from slide_sequencer.readers.subfolders import SeveralSeries

T = TypeVar("T")

#: napari's way for a reader to say that it adds none.
NO_LAYERS: list[Any] = [(None,)]


def get_reader(path: str | Sequence[str]) -> Callable[[Any], list[Any]] | None:
    """Return the function that opens a path or a selection of them, if they are ours to open."""
    if napari.current_viewer() and all(map(are_marks, _paths(path))):
        return _read_marks
    return _read if io.can_read(_paths(path)) else None


def sample() -> list[LayerData]:
    """Return the layer of the shuffled sample."""
    return _open(lambda work: layer_data(Planes(io.sample_project())))


def write(path: str, layers: Sequence[LayerData], format: str | None = None) -> list[str]:
    """Export the series that the layers show, and return the files written."""

    def export(work: Work) -> list[str]:
        return io.write_layers(Path(path), layers, format=format, work=work)

    try:
        return _wait_for("Saving", export, [])
    except InputError as error:  # napari takes any ValueError to mean that there is no writer.
        raise OSError(str(error)) from error


def write_imagej(path: str, layers: Sequence[LayerData]) -> list[str]:
    """Export in the one format that the name of the file cannot tell."""
    return write(path, layers, "imagej")


def _read(path: str | Sequence[str]) -> list[Any]:
    try:
        return _open(lambda work: io.read_layers(_paths(path), work=work))
    except SeveralSeries as several:
        if (viewer := napari.current_viewer()) is None:
            raise
        from slide_sequencer.widgets.commands import is_one_series

        if not is_one_series(viewer, several):
            return NO_LAYERS
    return _open(lambda work: io.read_layers(_paths(path), together=True, work=work))


def _read_marks(path: str | Sequence[str]) -> list[Any]:
    from slide_sequencer.widgets.carrying import show_marks

    show_marks(napari.current_viewer(), _paths(path))
    return NO_LAYERS


def _paths(path: str | Sequence[str]) -> list[Path]:
    return [Path(path)] if isinstance(path, str | Path) else list(map(Path, path))


def _open(function: Callable[[Work], list[Any]]) -> list[Any]:
    layers = _wait_for("Opening", function, NO_LAYERS)
    if viewer := napari.current_viewer():
        from slide_sequencer.widgets.controller import controller_of

        controller_of(viewer)
        viewer.dims.ndisplay = 2  # A layer added in 3-D is read whole before anyone can step in.
    return layers


def _wait_for(label: str, function: Callable[[Work], T], if_cancelled: T) -> T:
    if napari.current_viewer() is None:
        return function(Work())
    from slide_sequencer.widgets.worker import wait_for

    try:
        return wait_for(label, function)
    except Cancelled:
        return if_cancelled
