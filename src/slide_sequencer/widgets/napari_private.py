"""Every use of napari's private API. Where a later napari lacks one, its function does nothing."""

import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from napari.components import ViewerModel
from napari.layers import Layer


def guard_removals(viewer: ViewerModel) -> None:
    """Make the canvas's OpenGL context current before any layer is removed; call this once.

    napari runs its pending OpenGL commands on each removal, in whichever context Qt used last.
    In the wrong one they are lost, and the next draw crashes the program. napari has no public
    way to its canvas.
    """
    with suppress(AttributeError):
        make_current = viewer.window._qt_viewer.canvas.native.makeCurrent  # type: ignore[attr-defined]
        viewer.layers.events.removing.connect(lambda _: make_current())


def around_screenshots(
    viewer: ViewerModel, context: Callable[[], AbstractContextManager[object]]
) -> None:
    """Have each picture of the canvas, such as a movie's frame, taken within ``context()``.

    No public event precedes one. Without this, it may show a stand-in.
    """
    with suppress(AttributeError):
        canvas = viewer.window._qt_viewer.canvas  # type: ignore[attr-defined]
        take = weakref.WeakMethod(canvas.screenshot)

        def screenshot() -> object:
            with context():
                return take()()  # type: ignore[misc]

        canvas.screenshot = screenshot


def around_slicing(layer: Layer, context: Callable[[], AbstractContextManager[object]]) -> None:
    """Have napari read one of the plugin's own layers for the canvas within ``context()``.

    No public event precedes that reading, and nothing else tells it from a script's. Without
    this, the window waits for each tile.
    """
    with suppress(AttributeError):
        state = layer._slicing_state
        slice_now = state.set_view_slice

        def set_view_slice() -> None:
            with context():
                slice_now()

        state.set_view_slice = set_view_slice  # type: ignore[method-assign]
