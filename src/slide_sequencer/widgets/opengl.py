"""Makes it safe to remove layers from a window."""

from napari.components import ViewerModel


def guard_removals(viewer: ViewerModel) -> None:
    """Make the canvas's OpenGL context current before any layer is removed.

    napari runs its pending OpenGL commands on each removal, in whichever context Qt used last.
    In the wrong one they are lost, and the next draw crashes the program. napari has no public
    way to its canvas. Call this once for a viewer.
    """
    if window := getattr(viewer, "window", None):
        canvas = window._qt_viewer.canvas.native
        viewer.layers.events.removing.connect(lambda _: canvas.makeCurrent())
