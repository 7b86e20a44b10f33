"""Bring points and outlines onto the stack, or map them from file to file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from napari import Viewer

from slide_sequencer import api
from slide_sequencer.model import Cancelled, InputError
from slide_sequencer.plugin.marks import marks_layers
from slide_sequencer.project import Project
from slide_sequencer.saving import is_table
from slide_sequencer.widgets import commands, dialogs
from slide_sequencer.widgets.actions import prompts
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.worker import wait_for

MARKS = "Points and outlines (*.csv *.tsv *.txt *.geojson *.json);;All files (*)"
AS_SCANNED = "Not aligned"

_last_shown: WeakKeyDictionary[Project, Path] = WeakKeyDictionary()


def open_marks(viewer: Viewer) -> None:
    """Ask for a table of points or for GeoJSON files, and show them on the stack."""
    if paths := _choose(viewer, "Open a table of points, or GeoJSON files"):
        show_marks(viewer, paths)


@commands.gesture
def show_marks(viewer: Viewer, paths: Sequence[Path]) -> None:
    """Add points and outlines in the sections' own coordinates as layers that follow the stack."""
    view = controller_of(viewer).tracker.view
    if view is None or (frame := view.frame) is None:
        raise InputError(f"Open the series first, and then {paths[0].name}.")
    while True:
        stack = view.planes.stack
        layers, notes = wait_for("Opening", partial(marks_layers, paths, stack))
        if view.planes.stack is stack:  # or an alignment has moved the sections meanwhile
            break
    for layer in layers:
        layer.scale, layer.translate, layer.units = frame.scale, frame.translate, frame.units
        viewer.add_layer(layer)
    _last_shown[view.project] = paths[0]
    _tell(notes)


def map_into_stack(viewer: Viewer) -> None:
    """Ask for points or outlines on the sections, and write them in the stack's coordinates."""
    _map(viewer, "Choose a table of points, or GeoJSON files, on the sections", inverse=False)


def map_to_sections(viewer: Viewer) -> None:
    """Ask for points or outlines in the stack, and write them in the sections' coordinates."""
    _map(viewer, "Choose a table of points, or GeoJSON files, in the stack", inverse=True)


@commands.gesture
def _map(viewer: Viewer, title: str, *, inverse: bool) -> None:
    project = commands.active(viewer)
    if not (paths := _choose(viewer, title)):
        return
    if not inverse:
        _settle_frame(project)
    if project.result.settings.aligned and (view := controller_of(viewer).tracker.view):
        view.figure.keep_aligned()  # Or a stack that is exported later would not match the table.
    first, ending = paths[0], "_in_sections" if inverse else "_in_stack"
    if is_table(first):
        start, title = first.with_name(f"{first.stem}{ending}.csv"), "Save the mapped points"
    else:
        whole = first.parent if len(paths) > 1 else first
        start = whole.with_name(f"{whole.stem}{ending}{'' if inverse else '.geojson'}")
        title = "Name a folder for the outlines" + ("" if inverse else ", or one .geojson file")
    if out := dialogs.choose_new_file(dialogs.window(), title, start):
        result = project.result
        done = wait_for(
            "Mapping", lambda w: api.map(result, paths, out, inverse=inverse, progress=w.progress)
        )
        dialogs.notify(f"Wrote {out.name}.")
        _tell(done.notes)


def _settle_frame(project: Project) -> None:
    """Ask for what a table in 3-D needs and the stack still lacks: alignment, and lengths."""
    window = dialogs.window()
    if not project.result.settings.aligned:
        question = (
            "Aligned is off, so the points of one section would not line up with those of the "
            "next. How are the sections to be aligned, in the table and in the viewer?"
        )
        answer = dialogs.choose(window, question, "Elastic", "Rigid", AS_SCANNED)
        if answer is None:
            raise Cancelled
        if answer != AS_SCANNED:
            project.update_settings(aligned=True, elastic=answer == "Elastic")
    if not (project.result.spacing and project.result.pixel_size):
        prompts.calibration(window, project, cancel="Skip").exec()


def _choose(viewer: Viewer, title: str) -> list[Path]:
    """Ask for files, starting at the last that was shown on this series."""
    start = _last_shown.get(commands.active(viewer)) or commands.near(viewer)
    return dialogs.choose_files(dialogs.window(), title, start, MARKS)


def _tell(notes: list[str]) -> None:
    if notes:
        dialogs.inform(dialogs.window(), notes)
