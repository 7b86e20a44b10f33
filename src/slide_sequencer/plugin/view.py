"""Keeps a viewer's layers in step with one project."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer
from psygnal import Signal

from slide_sequencer.model import Array
from slide_sequencer.plugin.calibration import Sizes, resize_layers
from slide_sequencer.plugin.figure import Figure, Sight
from slide_sequencer.plugin.followers import Followers
from slide_sequencer.plugin.geometry import Geometry
from slide_sequencer.plugin.layers import drawing_data, layer_data, make_layer
from slide_sequencer.plugin.looks import layer_looks, with_colormap, with_name
from slide_sequencer.plugin.messages import notify
from slide_sequencer.plugin.planes import Planes, planes_of
from slide_sequencer.plugin.volume import Runner
from slide_sequencer.stack import Stack

#: A specimen fills little of the box around it, so the 3-D view comes this much closer.
CLOSER = 1.3
#: What the plugin's layer takes over from the layer that it replaces.
DISPLAY_SETTINGS = ("blending", "colormap", "contrast_limits", "gamma", "opacity", "visible")


class SeriesView:
    """The layers of one project.

    Parameters
    ----------
    originals
        The layers from which the series was adopted. They stay in the viewer until the first
        edit, and return when it is undone.

    Attributes
    ----------
    busy
        Whether the view is changing the viewer, whose events are then not the user's.
    """

    layers_changed = Signal()

    def __init__(
        self, viewer: ViewerModel, planes: Planes, run: Runner, originals: Sequence[Image] = ()
    ) -> None:
        self._viewer = weakref.ref(viewer)
        self.project = planes.project
        self.originals = list(originals)
        self.replaced = False
        self.followers = Followers(lambda: (self.viewer.dims.point, self.viewer.dims.ndisplay))
        self.busy = False
        self._hidden: list[Layer] = []
        self._borrowing = False
        self._own_sizes = Sizes.of(next((k for k in originals if k.ndim == 3), None))
        self.figure = Figure(self, run)
        self._take(planes)
        self.project.changed.connect(self.update)
        self.project.drawings_added.connect(self._show_drawings)
        for event in (viewer.dims.events.ndisplay, viewer.dims.events.order):
            event.connect(self._change_display, position="last")
            # Ahead of the other layers, one of which may fail to change its display.
            event.connect(self.figure.prepare, position="first")
        self.figure.prepare()

    @property
    def viewer(self) -> ViewerModel:
        """The viewer that has the layers."""
        return cast(ViewerModel, self._viewer())

    @property
    def provisional(self) -> bool:
        """Whether the viewer still shows the `originals`."""
        return bool(self.originals) and not self.replaced

    @property
    def layers(self) -> list[Image]:
        """The image layers in the viewer that show the series."""
        if self.provisional:
            return [layer for layer in self.originals if layer in self.viewer.layers]
        images = (layer for layer in self.viewer.layers if isinstance(layer, Image))
        return [layer for layer in images if planes_of(layer.data) is self.planes]

    @property
    def frame(self) -> Image | None:
        """A layer whose coordinates are the stack's, unless the series is still 2-D layers."""
        return next((layer for layer in self.layers if layer.ndim == 3), None)

    def close(self) -> None:
        """Stop following the project."""
        self.project.changed.disconnect(self.update)
        self.project.drawings_added.disconnect(self._show_drawings)
        for event in (self.viewer.dims.events.ndisplay, self.viewer.dims.events.order):
            event.disconnect(self._change_display)
            event.disconnect(self.figure.prepare)
        self.figure.forget()
        self.planes.volume = lambda: None

    def sizes(self, *, in_3d: bool = False) -> Sizes:
        """Return the size of a voxel, as `Sizes.calibrated` does."""
        return self._own_sizes.calibrated(self.planes.stack, in_3d=in_3d)

    def keep_drawings(self, run: Runner, *, last: bool = False) -> None:
        """Give the project the drawings in the layers; the arguments are as in `snapshot`."""
        geometry, take = Geometry(self.planes.stack), self.project.take_drawings
        run(self.followers, *self.followers.snapshot(geometry, take, last=last))

    def show_looks(self) -> None:
        """Give the layers the names and colours in the project, as when work is restored."""
        stack = self.planes.stack
        looks = layer_looks(stack)
        with self._changing():
            for layer, look in zip(self.layers if self.frame else (), looks, strict=False):
                for name, value in look.items():
                    setattr(layer, name, value)

    def watch_layers(self) -> None:
        """Have the names and colours that the user gives the layers reach the project."""
        for layer in self.layers:
            layer.events.name.connect(self._read_look)
            layer.events.colormap.connect(self._read_look)
            layer.events.rendering.connect(self.figure.refresh)

    def set_hidden(self, hidden: bool) -> None:
        """Hide the series and what is drawn on it, or show again what that hid."""
        if hidden:
            self._hidden += [k for k in (*self.layers, *self.followers.layers) if k.visible]
        for layer in self._hidden:
            layer.visible = not hidden
        if self._hidden and not hidden:
            self._hidden = []
            self.fit_camera()

    def borrow_units(self, units: Sequence[Any]) -> None:
        """Give the layers other units, for as long as they are hidden."""
        self._borrowing = True
        with self._changing():
            for layer in (*self.layers, *self.followers.layers):
                if layer.units != units:
                    layer.units = units

    def take_own_units(self) -> None:
        """Undo `borrow_units`."""
        if self._borrowing:
            self._borrowing = False
            with self._changing():
                self._calibrate(Sizes.of(self.frame))

    def fit_camera(self) -> None:
        """Bring the whole series into view, unless it is hidden."""
        if not self._hidden:
            # napari can fit some of its layers only if they have all its axes.
            self.viewer.fit_to_view(layers=self.layers if self.viewer.dims.ndim == 3 else None)
            if self.figure.sight is Sight.VOLUME and not self.provisional:
                self.viewer.scene.camera.zoom *= CLOSER

    def read_slider(self) -> None:
        """Make the plane under the z slider the project's current one."""
        if not self.busy and (frame := self.frame):
            z = self.viewer.dims.point[-3]
            index = round((z - frame.translate[0]) / frame.scale[0])
            if index != self.project.current:
                self.project.go_to(index)

    def move_slider(self) -> None:
        """Put the z slider on the project's current plane, unless the series is hidden."""
        dims = self.viewer.dims
        if (frame := self.frame) and not self._hidden:
            z = frame.translate[0] + self.project.current * frame.scale[0]
            if z != dims.point[-3]:
                with self._changing():
                    dims.set_point(dims.ndim - 3, z)

    def fit_slider(self) -> None:
        """Give the z slider one step for each plane."""
        dims, frame = self.viewer.dims, self.frame
        if frame and dims.ndim >= 3 and (step := frame.scale[0]) > 0:
            start = frame.translate[0]
            wanted = start, start + (frame.data.shape[0] - 1) * step, step
            if not np.allclose(dims.range[-3], wanted):
                with self._changing():
                    dims.set_range(dims.ndim - 3, wanted)
                    self.move_slider()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        was, self.busy = self.busy, True
        try:
            yield
        finally:
            self.busy = was

    def _take(self, planes: Planes) -> None:
        self.planes = planes
        planes.volume = self.figure.volume

    def _read_look(self, event: Any) -> None:
        """Take a new name or colour from the first layer of its channel; others are copies."""
        layer, layers, stack = event.source, self.layers, self.planes.stack
        if self.busy or layer not in layers or layer.ndim != 3:
            return
        if self.provisional:
            channels = list(range(len(layers)))
        else:
            channels = [each.data[0].channel or 0 for each in layers]
        channel, settings = channels[layers.index(layer)], self.project.result.settings
        if layers[channels.index(channel)] is layer:
            if event.type == "name":
                settings = with_name(settings, stack, channel, layer.name)
            else:
                settings = with_colormap(settings, stack, channel, layer)
            self.project.update_settings(name=settings.name, looks=settings.looks)

    def _show_drawings(self) -> None:
        """Make layers of the drawings that the project has gained, in place of those it lost."""
        drawings, kept, frame = self.project.result.drawings, self.followers.kept, self.frame
        if frame is None:
            return
        layers, selected = self.viewer.layers, set(self.viewer.layers.selection)
        new = [drawing for drawing in drawings if drawing not in kept.values()]
        made = [make_layer(drawing_data(each, self.planes.stack, Sizes.of(frame))) for each in new]
        for layer in [layer for layer, drawing in kept.items() if drawing not in drawings]:
            layers.remove(layer)
        for layer in made:
            layer.translate, layer.affine = frame.translate, frame.affine.affine_matrix
            layers.append(layer)
        layers.selection = selected.intersection(layers)

    def update(self) -> None:
        """Bring the layers up to date with the project and the `figure`."""
        result, old = self.project.result, self.planes.stack
        new = self.figure.stack(result)
        before, after = Geometry(old), Geometry(new)
        moved = before.keys != after.keys or not before.posed_like(after)
        sized = old.pixel_size != new.pixel_size or old.spacing != new.spacing
        untouched = not (self.project.undo_label or result.settings.aligned or self.figure.alters)
        untouched &= not (result.settings.pixel_size or result.settings.thickness)
        swap = bool(self.originals) and untouched != self.provisional
        rebuild = old.pixel_type != new.pixel_type
        altered = old.order != new.order or old.cleaning != new.cleaning
        self.figure.surfaces.review()
        if not (moved or sized or swap or rebuild or altered):
            self.planes.stack = new
            self.figure.refresh()
            return
        with self._changing():
            frame = self.frame
            if moved and frame:
                for layer in self.followers.carry(before, after, frame):
                    notify(f"Part of “{layer.name}” is hidden until its section is back.")
            sizes = Sizes.of(frame)
            if swap and untouched:
                self.figure.forget()
                self._replace(self.originals)
                self.replaced = False
                self._take(Planes(self.project))
            elif swap or (rebuild and not self.provisional):
                self._rebuild(new)
            else:
                self._show(new)
            if old.shape[1:3] != new.shape[1:3] and frame:
                self._keep_centred(np.subtract(new.shape[1:3], old.shape[1:3]) * sizes.scale[1:])
            self._calibrate(sizes)
            if old.shape[1:3] != new.shape[1:3] and old.result.series is not result.series:
                self.fit_camera()  # as when slides are split, or that is undone
            point = self.viewer.dims.point
            self.move_slider()
            sliced = self.viewer.dims.point != point and self.viewer.dims.displayed == (1, 2)
            if not (self.provisional or sliced):
                for layer in self.layers:
                    layer.refresh()
        self.figure.refresh()
        self.layers_changed.emit()

    def _show(self, stack: Stack) -> None:
        reshaped = stack.shape != self.planes.stack.shape
        self.planes.stack = stack
        for layer in self.layers if reshaped and not self.provisional else ():
            if len(layer.data) != self.planes.level_count:
                level = min(layer.data_level, self.planes.level_count - 1)
                layer.data = self.planes.levels(layer.data[0].channel)
                layer.data_level = len(layer.data) - 1 if self.figure.deep else level
            layer.scale = layer.scale  # The one way to have napari measure a hidden layer again.

    def _rebuild(self, stack: Stack) -> None:
        """Replace the layers with new ones, which keep their looks if the channels are as many."""
        shown, frame, planes = self.layers, self.frame, Planes(self.project)
        described, planes.stack = layer_data(planes), stack
        for index, (_, options, _) in enumerate(described if frame else ()):
            options |= {name: getattr(frame, name) for name in ("scale", "translate", "units")}
            if self.figure.sight in (Sight.CUT_DOWN, Sight.CUT_ACROSS):
                options["locked_data_level"] = planes.level_count - 1
            if self.provisional and len(shown) == len(described):
                options |= {name: getattr(shown[index], name) for name in DISPLAY_SETTINGS}
                options |= {"name": shown[index].name, "affine": shown[index].affine}
                if shown[index].rendering != "mip":  # napari's default is no choice
                    options["rendering"] = shown[index].rendering
        layers = [Image(data, **options) for data, options, _ in described]
        self.planes.volume = lambda: None
        self.figure.forget()
        self._take(planes)
        self._replace(layers, shown)
        self.replaced = True

    def _replace(self, new: list[Image], old: list[Image] | None = None) -> None:
        layers, old = self.viewer.layers, old or self.layers
        names, selected = [layer.name for layer in new], set(layers.selection)
        for index, layer in enumerate(new, layers.index(old[-1]) + 1):
            layers.insert(index, layer)
        for layer in old:
            layers.remove(layer)
        for layer, name in zip(new, names, strict=True):
            layer.name = name
        layers.selection = set(new) if selected.intersection(old) else selected

    def _calibrate(self, before: Sizes) -> None:
        """Give the layers their sizes; the followers still fit a stack with those of `before`."""
        frame = self.frame
        if frame is None:
            return
        wanted = now = Sizes.of(frame)
        if not self.provisional:
            wanted = self.sizes(in_3d=self.figure.deep)
        if self._borrowing:
            wanted = wanted._replace(units=now.units)
        resize_layers(self.layers, now, wanted)
        resize_layers(self.followers.layers, before, wanted)
        resize_layers(self.figure.surfaces.layers, before, wanted)
        shown = slice(0 if self.figure.deep else 1, None)
        if not np.allclose(wanted.scale[shown], before.scale[shown]):
            self.fit_camera()

    def _keep_centred(self, growth: Array) -> None:
        camera, shift = self.viewer.scene.camera, np.array([0, *growth / 2])
        camera.center = np.add(camera.center, shift[list(self.figure.sight.value[0])])

    def _change_display(self) -> None:
        if self.busy or not self.figure.settle():
            return
        with self._changing():
            self._calibrate(Sizes.of(self.frame))
            self.move_slider()
        self.fit_camera()
        if self.figure.deep and not self._hidden and self.sizes() != self.sizes(in_3d=True):
            notify("Depth is not to scale until the pixel size and thickness are entered.")
        self.layers_changed.emit()
