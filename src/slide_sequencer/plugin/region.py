"""A box on the stack, as a layer that napari's shape tools can draw and move."""

from typing import Any

import numpy as np
from napari.layers import Shapes
from psygnal import Signal

from slide_sequencer.plugin.layers import OVERLAY
from slide_sequencer.plugin.mask_layer import COLOR
from slide_sequencer.plugin.view import SeriesView
from slide_sequencer.stack.volume import Crop


class RegionLayer:
    """Shows one box on every plane of a series.

    Attributes
    ----------
    drawn
        Emitted with the `Crop` that the user has drawn, or with None if it was deleted.
    """

    drawn = Signal(object)

    def __init__(self, view: SeriesView) -> None:
        self.view = view
        self.shapes = Shapes(ndim=2, name="Region", metadata={OVERLAY: True}, opacity=1)
        self.shapes.current_edge_color, self.shapes.current_face_color = COLOR, "transparent"
        self.shapes.events.data.connect(self._read)
        self._showing = False
        view.layers_changed.connect(self._follow_sight)

    def begin(self, crop: Crop | None) -> None:
        """Show a box, and let the user's next drag draw another."""
        self.show(crop)
        layers = self.view.viewer.layers
        if self.shapes not in layers:
            layers.append(self.shapes)
        layers.selection.active, self.shapes.mode = self.shapes, "add_rectangle"

    def show(self, crop: Crop | None) -> None:
        """Replace the box, on the stack as it is now."""
        shapes, frame = self.shapes, self.view.layers[0]
        self._showing = True
        try:
            shapes.units, shapes.scale = frame.units[-2:], frame.scale[-2:]
            shapes.translate, shapes.selected_data = frame.translate[-2:], set()
            shapes.current_edge_width = max(self.view.planes.stack.shape[1:3]) / 250
            shapes.data = []
            if crop:
                x, y, width, height = crop
                shapes.add_rectangles(np.array([[y, x], [y + height, x + width]]) - 0.5)
        finally:
            self._showing = False

    def close(self) -> None:
        """Take the layer out of the viewer."""
        self.view.layers_changed.disconnect(self._follow_sight)
        if self.shapes in (layers := self.view.viewer.layers):
            layers.remove(self.shapes)

    def _follow_sight(self) -> None:
        self.shapes.visible = not self.view.figure.deep  # napari would lay it on a cut too.

    def _read(self, event: Any) -> None:
        if self._showing or event.action not in ("added", "changed", "removed"):
            return
        crop = None
        if self.shapes.data:
            corners = np.rint(self.shapes.data[-1] + 0.5).clip(0, self.view.planes.stack.shape[1:3])
            (y, x), (height, width) = corners.min(axis=0), np.ptp(corners, axis=0)
            crop = (int(x), int(y), int(width), int(height)) if width and height else None
        self.drawn.emit(crop)
