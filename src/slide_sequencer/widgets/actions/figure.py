"""The actions of the 3-D menu. Each is called with the dock in which the user acts."""

from pathlib import Path
from typing import Any

from slide_sequencer.plugin.figure import Figure
from slide_sequencer.plugin.surfaces import SURFACE
from slide_sequencer.widgets.export.quick import export_as


def of(dock: Any) -> Figure:
    """Return the figure of the active series."""
    return dock.controller.tracker.view.figure


def toggle(dock: Any, switch: str) -> None:
    """Turn one of the figure's `Switches` on or off."""
    of(dock).switch(**{switch: not getattr(of(dock).switches, switch)})


def add_surfaces(dock: Any, *, labels: bool) -> None:
    """Add the surface of the tissue, or of each painted label."""
    dock.job.start("Finding the surface", *of(dock).surfaces.request(labels=labels))


def selected_surface(dock: Any) -> Any:
    """Return the selected one of the series' Surface layers, or else the newest, if any."""
    layers, active = of(dock).surfaces.layers, dock.viewer.layers.selection.active
    return active if active in layers else next(reversed(layers), None)


def save_surface(dock: Any) -> None:
    """Ask for a file, and export the `selected_surface` as a mesh."""
    layer = selected_surface(dock)
    name = Path(layer.name.partition(":")[0]).name + ".stl"
    kinds = "STL (*.stl);;PLY (*.ply);;OBJ (*.obj)"
    export_as(dock, "surface", name, kinds, format="mesh", surface=layer.metadata[SURFACE])
