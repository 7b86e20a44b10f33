"""The Surface layers of a series, which last as long as its stack stays as it is."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels, Layer
from napari.layers import Surface as SurfaceLayer

from slide_sequencer.model import Array, InputError, Work
from slide_sequencer.plugin.layers import OVERLAY
from slide_sequencer.plugin.messages import notify

if TYPE_CHECKING:
    from slide_sequencer.plugin.view import SeriesView
    from slide_sequencer.stack.surfaces import Surface

#: In the metadata of a layer that was made here: its `Surface`.
SURFACE = "slide_sequencer_surface"
#: More labels than this share one layer, in which each has its colour and is a piece of its own.
MOST_LAYERS = 12
TISSUE_COLOR = 0.9, 0.78, 0.72, 1.0

Found = list[tuple[str, "Surface", Array]]
"""For each layer: its name with the volume, its surface, and the colour of each vertex."""


class Surfaces:
    """Makes the layers, and removes them when they no longer fit."""

    def __init__(self, view: "SeriesView") -> None:
        self._view = view
        self._made: list[Layer] = []
        self._made_for: object = None

    @property
    def layers(self) -> list[Layer]:
        """Those that are in the viewer."""
        return [layer for layer in self._made if layer in self._view.viewer.layers]

    @property
    def painted(self) -> list[Labels]:
        """The Labels layers that follow the series."""
        followers, frame = self._view.followers, self._view.frame
        layers = (layer for layer in followers.layers if isinstance(layer, Labels))
        return [layer for layer in layers if frame and followers.follows(layer, frame)]

    def request(self, *, labels: bool) -> tuple[Callable[[Work], Found], Callable[[Found], None]]:
        """Return the work that finds surfaces, and the callback that shows them.

        Parameters
        ----------
        labels
            Those of the labels in the selected Labels layers, or else in all, in place of the
            tissue's.

        Raises
        ------
        InputError
            If the poses are not those of the present order yet.
        """
        if not self._view.project.result.is_assessed:
            raise InputError("The sections are still being aligned. Try again in a moment.")
        self._view.figure.keep_aligned()
        stack, state, selected = self._view.planes.stack, self._state, self._view.viewer.layers
        chosen = [layer for layer in self.painted if layer in selected.selection] or self.painted
        painted = [(layer.name, layer.data, layer.colormap) for layer in chosen]

        def find(work: Work) -> Found:
            from slide_sequencer.stack.surfaces import label_surfaces, tissue_surface

            if not labels:
                return _grouped([("Tissue", tissue_surface(stack, work=work), TISSUE_COLOR)])
            found = [
                (f"{name} {value}", surface, colormap.map(np.array([value], data.dtype))[0])
                for name, data, colormap in painted
                for value, surface in label_surfaces(stack, data, work=work).items()
            ]
            if not found:
                raise InputError("Nothing is painted. Add a Labels layer, and paint in it.")
            return _grouped(found)

        def show(found: Found) -> None:
            if state == self._state:
                self._show(found)
            else:
                notify("The stack has changed meanwhile. Add the surface again.")

        return find, show

    def review(self) -> None:
        """Remove the layers if the stack is no longer the one that they were made of."""
        if (layers := self.layers) and self._made_for != self._state:
            self._made = []
            for layer in layers:
                self._view.viewer.layers.remove(layer)
            notify("The stack has changed, so its surfaces are removed. Add them again.")

    @property
    def _state(self) -> object:
        result = self._view.project.result
        placing = result.settings.aligned, result.poses, result.shown_warps
        return result.inputs, placing, result.pixel_size, result.spacing

    def _show(self, found: Found) -> None:
        from slide_sequencer.plugin.figure import Sight

        view, frame = self._view, self._view.frame
        if frame is None:
            return
        view.figure.look(Sight.VOLUME)
        self._made_for = self._state
        for name, surface, colors in found:
            layer = SurfaceLayer(
                # napari lights a mesh as if its voxels were cubes, and counts axes from z.
                (surface.vertices * frame.scale / frame.scale[2], surface.faces[:, ::-1]),
                scale=[frame.scale[2]] * 3,
                name=name,
                vertex_colors=colors,
                shading="smooth",
                blending="opaque",
                **{key: getattr(frame, key) for key in ("translate", "units")},
                affine=frame.affine.affine_matrix,
                metadata={OVERLAY: True, SURFACE: surface},
            )
            self._made = [*self.layers, layer]
            view.viewer.add_layer(layer)
        notify("\n".join(name for name, _, _ in found))


def _grouped(parts: list[tuple[str, "Surface", Any]]) -> Found:
    """Return what the layers need of surfaces, each of which has a name and a colour."""
    from slide_sequencer.stack.surfaces import joined

    found = []
    for group in [parts] if len(parts) > MOST_LAYERS else [[one] for one in parts]:
        surface = joined([surface for _, surface, _ in group])
        name = group[0][0] if len(group) == 1 else f"{len(group)} labels"
        colors = [np.broadcast_to(color, (len(own.vertices), 4)) for _, own, color in group]
        found.append((f"{name}: {surface.volume_text}", surface, np.concatenate(colors)))
    return found
