"""Make the README's pictures: the sample in the workbench, and its reconstruction.

xvfb-run -a -s "-screen 0 1600x1000x24" python docs/images/make.py [overview] [reconstruction]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from qtpy.QtWidgets import QApplication, QDockWidget

OUT = Path(__file__).with_name("overview.png")


def settle() -> None:
    """Run the window until no background work has run for a second."""
    from slide_sequencer.widgets.worker import Task

    quiet = 0
    while quiet < 100:
        QApplication.processEvents()
        time.sleep(0.01)
        quiet = 0 if Task.running else quiet + 1


def overview() -> None:
    """Order the sample, reverse a block, and save the window with its repair in Compare."""
    import napari  # which looks for its settings when it is imported

    from slide_sequencer import edits
    from slide_sequencer.widgets import commands, workbench

    viewer = napari.Viewer(title="Slide Sequencer")
    viewer.window.resize(*workbench.WINDOW_SIZE)
    docks = workbench.open_workbench(viewer)
    for dock in docks["Solver"].window().findChildren(QDockWidget):
        if dock.windowTitle().startswith("layer"):
            dock.hide()
    commands.open_sample(viewer)
    docks["Solver"].run_button.click()
    settle()
    project = docks["Solver"].project
    project.update_settings(aligned=True, thickness=40, pixel_size=10)
    project.commit("Reverse", edits.reverse(project.arrangement, range(10, 16)))
    settle()
    project.go_to(0)
    project.go_to(9)
    workbench.show_dock(viewer, "Compare")
    settle()
    viewer.layers[0].interpolation2d = "cubic"
    viewer.fit_to_view()
    viewer.scene.camera.zoom *= 1.7  # until the glass fills the canvas
    settle()
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(OUT, optimize=True)
    viewer.close()


def reconstruction() -> None:
    """Order a finely cut sample, and save its 3-D view, a cut and its surface side by side."""
    import napari

    import slide_sequencer
    from slide_sequencer.model import Work
    from slide_sequencer.plugin.figure import Sight
    from slide_sequencer.project import Project
    from slide_sequencer.sample import shuffled_sample
    from slide_sequencer.widgets.controller import controller_of

    opened = slide_sequencer.open(shuffled_sample(48)[0], pixel_size=10, spacing=40)
    viewer = napari.Viewer()
    viewer.window.resize(880, 560)
    tracker = controller_of(viewer).tracker
    tracker.open(Project(slide_sequencer.order(opened)))
    figure, panels = tracker.view.figure, []
    for sight in (Sight.VOLUME, Sight.CUT_ACROSS, None):
        if sight:
            figure.look(sight)
        else:
            find, show = figure.surfaces.request(labels=False)
            viewer.layers[0].visible = False
            show(find(Work()))
            tracker.view.fit_camera()
        panels.append(viewer.screenshot(flash=False)[..., :3])
    picture = Image.fromarray(np.hstack([panel[: min(map(len, panels))] for panel in panels]))
    picture.quantize(dither=Image.Dither.NONE, kmeans=2).save(
        OUT.with_name("reconstruction.png"), optimize=True
    )
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("CACHE", "CONFIG", "DATA", "STATE"):  # napari's defaults, and no trace
            os.environ[f"XDG_{kind}_HOME"] = scratch
        for make in (overview, reconstruction):
            if make.__name__ in sys.argv[1:] or not sys.argv[1:]:
                make()
