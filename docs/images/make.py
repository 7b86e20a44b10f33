"""Make the README's picture: the sample, ordered and aligned, in the workbench.

xvfb-run -a -s "-screen 0 1600x1000x24" python docs/images/make.py
"""

import os
import tempfile
import time
from pathlib import Path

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


def make() -> None:
    """Order the sample, and save the window with one join in Compare."""
    import napari  # which looks for its settings when it is imported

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
    project.go_to(0)
    project.go_to(9)
    workbench.show_dock(viewer, "Compare")
    settle()
    viewer.layers[0].interpolation2d = "cubic"
    viewer.fit_to_view()
    viewer.scene.camera.zoom *= 1.7  # until the glass fills the canvas
    docks["Compare"].next_mode()
    settle()
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(OUT, optimize=True)
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("CACHE", "CONFIG", "DATA", "STATE"):  # napari's defaults, and no trace
            os.environ[f"XDG_{kind}_HOME"] = scratch
        make()
