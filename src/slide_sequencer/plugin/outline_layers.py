"""A slide with the outlines of its sections, as layers that napari's shape tools can edit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image, Shapes
from psygnal import Signal

from slide_sequencer.model import Array, Section
from slide_sequencer.plugin.layers import OVERLAY
from slide_sequencer.plugin.mask_layer import COLOR, enlargement
from slide_sequencer.plugin.tracker import tracker_of
from slide_sequencer.plugin.view import SeriesView
from slide_sequencer.tissue.outlines import area, cut_along, is_box, merged

#: An outline below this share of its slide's area is a slip of the mouse.
SLIP = 1e-4


class OutlineLayers:
    """Shows one slide at a time in place of a series.

    Attributes
    ----------
    edited
        Emitted with the slide's outlines after the user has changed them.
    """

    edited = Signal(list)

    def __init__(self, view: SeriesView) -> None:
        self.view = view
        self.slide: Section | None = None
        self._showing = False
        self.image = Image(
            np.zeros((1, 1, 3), np.uint8),
            name="Slide",
            rgb=True,
            interpolation2d="linear",
            metadata={OVERLAY: True},
        )
        self.shapes = Shapes(ndim=2, name="Outlines", metadata={OVERLAY: True}, opacity=1)
        self.shapes.current_edge_color, self.shapes.current_face_color = COLOR, "transparent"
        self.shapes.events.data.connect(self._read)

    def show(self, slide: Section, picture: Array, outlines: Sequence[Array]) -> None:
        """Show a slide's picture and its outlines, which are numbered as given."""
        viewer, below = self.view.viewer, self.view.layers[0]
        self.slide = slide
        self.image.data = picture
        scale = below.scale[-2:] * self.view.project.result.series.scale(slide)
        self.image.affine = np.diag([*scale, 1]) @ enlargement(picture.shape, slide.shape)
        self.shapes.scale = scale
        self.draw(outlines)
        self.view.set_hidden(True)
        for layer in (self.image, self.shapes):
            layer.units = below.units[-2:]
        self.use("select" if self.shapes.mode == "pan_zoom" else self.shapes.mode)
        # napari's fit_to_view fails on a layer with fewer axes than the viewer.
        size, camera = scale * slide.shape, viewer.scene.camera
        camera.center, camera.zoom = (0, *size / 2), 0.9 * min(viewer.canvas.size / size)

    def draw(self, outlines: Sequence[Array]) -> None:
        """Replace the outlines on the slide in view."""
        assert self.slide is not None
        shapes, mode, width = self.shapes, self.shapes.mode, max(self.slide.shape) / 300
        self._showing = True
        try:
            shapes.selected_data = set()
            shapes.data = []
            shapes.current_edge_width = width
            if outlines:
                kinds = ["rectangle" if is_box(outline) else "polygon" for outline in outlines]
                shapes.add([outline[:, ::-1] - 0.5 for outline in outlines], shape_type=kinds)
            numbers = [str(number) for number in range(1, len(outlines) + 1)]
            shapes.text = {"string": numbers, "color": COLOR, "size": 16, "anchor": "upper_left"}
            shapes.mode = mode
        finally:
            self._showing = False

    def remove(self) -> None:
        """Show the series again, unless another has taken its place."""
        viewer = self.view.viewer
        present = [layer for layer in (self.shapes, self.image) if layer in viewer.layers]
        for layer in present:
            viewer.layers.remove(layer)
        if self.slide is not None and tracker_of(viewer).view is self.view:
            self.view.set_hidden(False)
            viewer.layers.selection = set(self.view.layers)
            viewer.fit_to_view(layers=self.view.layers)
        self.slide = None

    def use(self, mode: str) -> None:
        """Give the mouse one of napari's shape tools, in 2-D and with both layers in the viewer."""
        if self.slide is not None:
            viewer = self.view.viewer
            viewer.dims.ndisplay = 2
            if self.image not in viewer.layers and self.shapes in viewer.layers:
                viewer.layers.remove(self.shapes)
            viewer.layers.extend([k for k in (self.image, self.shapes) if k not in viewer.layers])
            viewer.layers.selection.active = self.shapes
            self.shapes.mode = mode

    def merge_selected(self) -> bool:
        """Merge the selected outlines, if there are several."""
        selected, outlines = self.shapes.selected_data, self._drawn()
        if len(selected) < 2:
            return False
        others = [outline for index, outline in enumerate(outlines) if index not in selected]
        self.edited.emit([*others, merged([outlines[index] for index in selected])])
        return True

    def _drawn(self) -> list[Array]:
        return [np.asarray(corners, float)[:, ::-1] + 0.5 for corners in self.shapes.data]

    def _read(self, event: Any) -> None:
        """Take what the user drew; a line cuts the outlines that it crosses."""
        if (
            self._showing
            or self.slide is None
            or event.action not in ("added", "changed", "removed")
        ):
            return
        drawn, size = self._drawn(), self.slide.shape[::-1]
        outlines = [corners for corners in drawn if len(corners) > 2]
        for line in (corners for corners in drawn if len(corners) == 2):
            outlines = [part for outline in outlines for part in cut_along(outline, *line)]
        outlines = [np.clip(np.rint(outline), 0, size) for outline in outlines if len(outline)]
        self.edited.emit([o for o in outlines if area(o) > max(4, SLIP * size[0] * size[1])])
