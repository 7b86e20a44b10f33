"""The tissue mask of the section in view, as a Labels layer that can be painted."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.layers import Labels, Layer
from napari.utils import DirectLabelColormap
from psygnal import Signal

from slide_sequencer.model import Array, MaskEdit, Section, Transform, Warp, edits
from slide_sequencer.plugin.layers import OVERLAY
from slide_sequencer.plugin.view import SeriesView
from slide_sequencer.stack.drawing import warped

GLASS, TISSUE, ERASED, ADDED = range(4)
#: Orange shows on the usual stains and on green, blue and magenta fluorescence.
COLOR = "#ff8c00"
COLORS = {GLASS: "transparent", TISSUE: COLOR, ERASED: "#0064ff", ADDED: COLOR, None: COLOR}


class MaskLayer:
    """Shows one mask over a series, and turns each brush stroke into an undo step of its project.

    The layer is on the mask's own grid and is laid on the section by its transform, so strokes
    need no resampling in any pose. Only a warp is drawn into it.

    Attributes
    ----------
    tool_changed
        Emitted when the brush is taken up or put down, also with napari's own controls.
    stroked
        Emitted for each stroke, possibly before napari has written it: call `commit` afterwards.
    """

    tool_changed = Signal()
    stroked = Signal()

    def __init__(self, view: SeriesView) -> None:
        self.view = view
        self.section: Section | None = None
        self._shown = np.zeros((1, 1), np.uint8)
        self._warp: Warp | None = None
        self._in_stroke = self._uncommitted = False
        self.layer = layer = Labels(
            self._shown.copy(),
            name="Tissue mask",
            colormap=DirectLabelColormap(color_dict=COLORS),
            opacity=0.4,
            metadata={OVERLAY: True},
        )
        layer.events.paint.connect(self._announce_stroke)
        layer.events.mode.connect(self._announce_tool)
        layer.events.selected_label.connect(self._announce_tool)
        layer.mouse_drag_callbacks.append(self._follow_stroke)
        layer.bind_key("Control-Z", lambda _: view.project.undo(), overwrite=True)
        layer.bind_key("Control-Shift-Z", lambda _: view.project.redo(), overwrite=True)

    def show(self, section: Section, mask: Array) -> None:
        """Lay a section's mask on it, adding the layer to the viewer if need be."""
        if self._uncommitted or (self._in_stroke and section is self.section):
            return  # The end of the stroke asks for a new mask.
        view, layers = self.view, self.view.viewer.layers
        edit = view.project.arrangement.masks.get(section.id)
        self.section, self._shown = section, mask.astype(np.uint8)
        if edit:
            self._shown[edit.strokes(mask.shape) < 0] = ERASED
        below = view.frame or view.layers[min(view.project.current, len(view.layers) - 1)]
        to_stack = (
            view.planes.stack.transform(section.id) if view.frame else Transform(section.shape)
        )
        self._warp = to_stack.warp
        self._shown = warped(self._shown, self._warp, labels=True)
        self.layer.data = self._shown.copy()
        self.layer.affine = (
            _to_world(below) @ to_stack.matrix @ enlargement(mask.shape, section.shape)
        )
        self.layer.units = below.units[-2:]
        if self.layer not in layers:
            selected = set(layers.selection)
            layers.append(self.layer)
            layers.selection = selected

    def clear(self) -> None:
        """Show no mask, as on a gap."""
        self.section, self._shown = None, np.zeros_like(self._shown)
        self.layer.data = self._shown.copy()

    def remove(self) -> None:
        """Take the layer out of the viewer."""
        self.tool = None
        if self.layer in self.view.viewer.layers:
            self.view.viewer.layers.remove(self.layer)

    @property
    def tool(self) -> int | None:
        """`ERASED` or `ADDED` while the mouse paints that, and otherwise None."""
        if self.layer.mode not in ("paint", "erase", "fill", "polygon"):
            return None
        erasing = self.layer.mode == "erase" or self.layer.selected_label in (GLASS, ERASED)
        return ERASED if erasing else ADDED

    @tool.setter
    def tool(self, label: int | None) -> None:
        layers = self.view.viewer.layers
        if label is not None and self.section is not None:
            self.view.viewer.dims.ndisplay = 2
            if self.layer not in layers:
                layers.append(self.layer)
            layers.selection.active = self.layer
            self.layer.visible = True
            self.layer.selected_label, self.layer.mode = label, "paint"
        else:
            self.layer.mode = "pan_zoom"
            if self.layer in layers.selection:
                layers.selection = set(self.view.layers)

    def _announce_tool(self) -> None:
        self.tool_changed.emit()

    def _follow_stroke(self, layer: Labels, event: Any) -> Iterator[None]:
        self._in_stroke = self.tool is not None
        try:
            yield
            while event.type == "mouse_move":
                yield
        finally:
            self._in_stroke = False

    def _announce_stroke(self) -> None:
        self._uncommitted = True
        self.stroked.emit()

    def commit(self) -> None:
        """Make what was painted since the mask was shown one undo step."""
        self._uncommitted = False
        project, painted = self.view.project, np.asarray(self.layer.data)
        order = project.arrangement.order
        if self.section is None or self.section.id not in order:
            return
        edit = project.arrangement.masks.get(self.section.id)
        strokes = edit.strokes(painted.shape) if edit else np.zeros(painted.shape, np.int8)
        new = np.where(painted != self._shown, painted + 1, 0).astype(np.uint8)
        new = warped(new, self._warp, back=True, labels=True)
        changed = new > 0
        erased = np.isin(new[changed] - 1, (GLASS, ERASED))
        strokes[changed] = np.where(erased, -1, 1)
        if changed.any():
            self._shown = painted.copy()
            arrangement = edits.paint_mask(
                project.arrangement, [order.index(self.section.id)], MaskEdit.from_strokes(strokes)
            )
            project.commit("Erase from mask" if erased.all() else "Add to mask", arrangement)


def enlargement(small: tuple[int, ...], large: tuple[int, ...]) -> Array:
    """Return the 3 × 3 map of ``(row, column, 1)`` from a reduced copy to its image."""
    matrix = np.diag([*np.divide(large[:2], small[:2]), 1])
    matrix[:2, 2] = (matrix.diagonal()[:2] - 1) / 2
    return matrix


def _to_world(layer: Layer) -> Array:
    """Return the 3 × 3 map from a layer's last two axes to the viewer's."""
    lead = (0,) * (layer.ndim - 2)
    down, across, origin = (
        np.array(layer.data_to_world((*lead, *point))[-2:]) for point in ((1, 0), (0, 1), (0, 0))
    )
    return np.vstack([np.column_stack([down - origin, across - origin, origin]), (0, 0, 1)])
