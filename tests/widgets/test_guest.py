"""The plugin leaves napari and its process as it found them."""

import ast
import gc
import sys
import warnings
from pathlib import Path

import cv2
import numpy as np
from napari.components import ViewerModel
from qtpy.QtCore import QThreadPool
from threadpoolctl import threadpool_info

import slide_sequencer
from slide_sequencer.widgets import napari_private, screen, workbench
from slide_sequencer.widgets.controller import controller_of


def test_a_session_changes_no_setting_of_the_process(
    viewer, open_series, shuffled, qtbot, settle, threaded
):
    loaded = {library["filepath"] for library in threadpool_info()}  # A session can load more.

    def settings():
        threads = cv2.getNumThreads(), QThreadPool.globalInstance().maxThreadCount()
        threads += tuple(
            sorted(i["num_threads"] for i in threadpool_info() if i["filepath"] in loaded)
        )
        collector = gc.get_freeze_count(), gc.get_threshold(), gc.isenabled()
        return threads, collector, sys.getswitchinterval(), warnings.showwarning

    gc.unfreeze()  # Or the count would fall as frozen objects are freed.
    before = settings()
    viewer.window.add_dock_widget(workbench.AllDocks(viewer))
    qtbot.waitUntil(lambda: len(viewer.window.dock_widgets) == len(workbench.DOCKS))
    project = open_series(shuffled[0][:5])
    workbench.show_dock(viewer, "Solver").run_button.click()
    settle()
    assert project.result.run
    assert settings() == before


def test_one_module_reaches_into_napari():
    package, found = Path(slide_sequencer.__file__).parent, set()
    for path in [*package.glob("plugin/**/*.py"), *package.glob("widgets/**/*.py")]:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        own |= {"_replace", "_asdict"}  # of named tuples
        names = []
        for node in nodes:
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
                names.append(node.attr)
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("attr"):
                names += [each.value for each in node.args[1:2] if isinstance(each, ast.Constant)]
            elif isinstance(node, ast.ImportFrom):
                names += node.module.split(".")
        if any(n.startswith("_") and not n.endswith("__") and n not in own for n in names):
            found.add(path.name)
    assert found == {"napari_private.py"}


def test_a_napari_without_the_private_parts_still_shows_large_sections(
    viewer, open_series, monkeypatch
):
    class Later:
        """A viewer and layer with nothing private."""

        window, layers = object(), ViewerModel().layers

    napari_private.guard_removals(Later)
    monkeypatch.setattr(screen, "SMALL", 0)
    monkeypatch.setattr(
        screen, "around_slicing", lambda _, context: napari_private.around_slicing(Later, context)
    )
    open_series([np.full((40, 50), value, np.uint8) for value in (50, 100, 150)]).go_to(2)
    assert viewer.layers[0].get_value((2, 20, 20), world=True)[1] == 150
    assert not controller_of(viewer).screen.waiting
