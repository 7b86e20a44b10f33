"""Which projects a viewer shows, and which of them is active."""

import weakref
from collections.abc import Callable
from typing import Any, cast

from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Points, Shapes
from psygnal import Signal

from slide_sequencer.model import InputError, Result, Work
from slide_sequencer.plugin.adoption import adopt, is_foreign, layers_to_adopt
from slide_sequencer.plugin.geometry import Geometry
from slide_sequencer.plugin.layers import OVERLAY, free_contrast, make_layers
from slide_sequencer.plugin.looks import in_colors_of
from slide_sequencer.plugin.planes import Planes, planes_of
from slide_sequencer.plugin.view import SeriesView
from slide_sequencer.plugin.volume import Runner
from slide_sequencer.project import Project
from slide_sequencer.readers import close_files

#: Layers with more values than this are adopted in the background.
MOST_VALUES_AT_ONCE = 50_000_000


def run_now(key: object, function: Callable[[Work], Any], on_done: Callable[[Any], None]) -> None:
    """Be a `Runner` that does the work at once."""
    on_done(function(Work()))


class Tracker:
    """The series of one viewer; get it with `tracker_of`.

    The active series is the one whose image layer was selected last.

    Attributes
    ----------
    view
        The layers of the active series.
    problem
        Why the selected image layers are no series; empty if they are, or if there are none.
    run
        How long work is run; at once, unless a window replaces it.
    adopting
        Whether layers that the plugin did not open are taken as series.
    reviewed
        Emitted after the layers have changed, and with them perhaps `problem` and `strays`.
    drawn_on
        Emitted when a view's drawings may have changed: have it `keep_drawings` soon.
    """

    project_changed = Signal()
    reviewed = Signal()
    drawn_on = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = weakref.ref(viewer)
        self.views: list[SeriesView] = []
        self.view: SeriesView | None = None
        self.problem = ""
        self.run: Runner = run_now
        self.adopting = False
        self._candidates: list[Image] = []
        self._reviewing = False
        viewer.layers.events.inserted.connect(self._welcome)
        viewer.layers.events.removed.connect(self.review)
        viewer.layers.events.changed.connect(self.review)
        viewer.layers.selection.events.changed.connect(self.review)
        viewer.dims.events.point.connect(self._read_slider)
        viewer.dims.events.range.connect(self._fit_slider)
        self.review()

    @property
    def viewer(self) -> ViewerModel:
        """The viewer; it is held weakly, or it would never be freed."""
        return cast(ViewerModel, self._viewer())

    @property
    def project(self) -> Project | None:
        """The active project."""
        return self.view.project if self.view else None

    @property
    def strays(self) -> list[Layer]:
        """The visible stacks and 3-D drawings that will not follow the active series' order."""
        frame = self.view and self.view.frame
        if self.view is None or frame is None:
            return []
        own, followers = self.view.layers, self.view.followers
        return [
            layer
            for layer in self.viewer.layers
            if layer.ndim >= 3 and layer.visible and not layer.metadata.get(OVERLAY)
            if layer not in own and not followers.follows(layer, frame)
        ]

    @property
    def unsaved_layers(self) -> list[Layer]:
        """The Points, Shapes and Labels that no project holds."""
        return [
            layer
            for layer in self.viewer.layers
            if isinstance(layer, Points | Shapes | Labels) and not layer.metadata.get(OVERLAY)
            if not any(v.frame and v.followers.follows(layer, v.frame) for v in self.views)
        ]

    def open(
        self,
        project: Project,
        layers: list[Layer] | None = None,
        *,
        pause: Callable[[], object] = lambda: None,
    ) -> None:
        """Show a project and make it the active one.

        Parameters
        ----------
        layers
            Those of `make_layers`, if they have been made in the background.
        pause
            Called between the slow parts, to let a window draw.
        """
        self.viewer.dims.order = tuple(range(self.viewer.dims.ndim))
        self.viewer.dims.ndisplay = 2
        self._reviewing = True
        try:
            for layer in (added := layers or make_layers(project)):
                self._share_units(layer, None)
                self.viewer.add_layer(layer)
                pause()
        finally:
            self._reviewing = False
        self.viewer.layers.selection.active = next(k for k in added[::-1] if isinstance(k, Image))
        self.review()

    def close_untouched(self) -> None:
        """Remove the series that the plugin opened and that have no edit or unsaved drawing."""
        for view in list(self.views):
            edited = view.project.undo_label or view.project.redo_label or view.project.modified
            drawn = view.followers.layers and (view.followers.pending or not view.project.path)
            if not (edited or drawn or view.originals):
                for layer in (*view.followers.layers, *view.layers):
                    self.viewer.layers.remove(layer)

    def review(self) -> None:
        """Bring the views, the active one and their followers up to date with the layers."""
        if self._reviewing or any(view.busy for view in self.views):
            return
        self._reviewing = True
        try:
            self._find_views()
            self._follow_selection()
            if self.view and not self.view.provisional and (frame := self.view.frame):
                self.view.take_own_units()
                self._share_units(frame, self.view)
            self._share_out_followers()
        finally:
            self._reviewing = False
        self._fit_slider()
        self.reviewed.emit()

    def _welcome(self, event: Any) -> None:
        if isinstance(event.value, Image) and planes_of(event.value.data):
            free_contrast(event.value)
        self.review()

    def _find_views(self) -> None:
        for view in list(self.views):
            if len(view.layers) < (len(view.originals) if view.provisional else 1):
                self._drop(view)
        for layer in self.viewer.layers:
            planes = planes_of(layer.data) if isinstance(layer, Image) and layer.ndim == 3 else None
            if planes and all(view.project is not planes.project for view in self.views):
                view = self._add(planes)
                # As napari does for a first stack; its slider is still where the last series was.
                view.project.go_to((len(view.project.arrangement.order) - 1) // 2)
                self._activate(view)
                view.fit_camera()

    def _follow_selection(self) -> None:
        layers = self.viewer.layers
        selected = [k for k in layers if k in layers.selection and isinstance(k, Image)]
        foreign = [layer for layer in selected if is_foreign(layer)]
        self.problem, candidates = "", []
        view = next((v for v in self.views if set(v.layers).intersection(selected)), None)
        if self.adopting and foreign and (view is None or view.provisional):
            try:
                candidates = layers_to_adopt(foreign, [k for k in layers if is_foreign(k)])
            except InputError as error:
                self.problem = str(error)
            if view and (len(foreign) == 1 or view.originals == candidates):
                candidates = []
        if candidates and candidates != self._candidates:
            self._candidates = candidates
            self._adopt(candidates)
        elif not candidates and (foreign or view):
            self._candidates = []
            self._activate(view or self.view)
        if self.view is None and self.views:
            self._activate(self.views[-1])

    def _adopt(self, layers: list[Image]) -> None:
        def read(work: Work) -> Planes | InputError:
            try:
                return Planes(Project(in_colors_of(Result.as_read(adopt(layers)), layers)))
            except InputError as error:
                return error

        def show(planes: Planes | InputError) -> None:
            if layers != self._candidates or any(k not in self.viewer.layers for k in layers):
                return
            if isinstance(planes, InputError):
                self.problem = str(planes)
                self.reviewed.emit()
                return
            for view in list(self.views):
                if view.provisional and set(view.originals).intersection(layers):
                    self._drop(view, tell=False)
            for layer in layers:
                layer.events.data.connect(self._forget_original)
            view = self._add(planes, layers)
            view.read_slider()
            self._activate(view)
            self._candidates = []
            self.review()

        large = sum(layer.data.size for layer in layers) > MOST_VALUES_AT_ONCE
        (self.run if large else run_now)(self, read, show)

    def _forget_original(self, event: Any) -> None:
        """Read a layer again whose data was replaced."""
        for view in list(self.views):
            if view.provisional and event.source in view.originals:
                self._drop(view)
        self.review()

    def _share_out_followers(self) -> None:
        layers = list(self.viewer.layers)
        for view in self.views:
            view.followers.keep(layers, view.frame)
            view.watch_layers()
        if self.view and (frame := self.view.frame):
            geometry = Geometry(self.view.planes.stack)
            taken = {layer for view in self.views for layer in view.followers.layers}
            for layer in layers:
                if layer.ndim == 3 and layer not in taken and not layer.metadata.get(OVERLAY):
                    self.view.followers.take(layer, frame, geometry)

    def _share_units(self, layer: Layer, shown: SeriesView | None) -> None:
        """Lend a layer's units to the hidden series, as napari uses none if they differ."""
        for view in self.views:
            if view is not shown and not view.provisional and layer.ndim == 3:
                view.borrow_units(layer.units)

    def _add(self, planes: Planes, originals: list[Image] | None = None) -> SeriesView:
        view = SeriesView(self.viewer, planes, lambda *job: self.run(*job), originals or ())
        view.layers_changed.connect(self.review)
        view.followers.touched.connect(self.drawn_on)
        self.views.append(view)
        return view

    def _drop(self, view: SeriesView, *, tell: bool = True) -> None:
        if view.followers.pending:
            view.keep_drawings(run_now, last=True)
        self.views.remove(view)
        if view is self.view and tell:
            self._activate(None)
        view.close()
        close_files(view.project.result.series)

    def _activate(self, view: SeriesView | None) -> None:
        if view is self.view:
            return
        if self.view:
            self.view.project.current_changed.disconnect(self.view.move_slider)
        self.view = view
        if view:
            for other in self.views:
                if not other.provisional and not view.provisional:
                    other.set_hidden(other is not view)
            view.project.current_changed.connect(view.move_slider)
            view.move_slider()
        self.project_changed.emit()

    def _fit_slider(self) -> None:
        """Keep hidden series and drawings from changing the slider's length and step."""
        if self.view and not self.view.busy and not self._reviewing and not self.strays:
            self.view.fit_slider()

    def _read_slider(self) -> None:
        if self.view and not any(view.busy for view in self.views):
            self.view.read_slider()


_trackers: weakref.WeakKeyDictionary[ViewerModel, Tracker] = weakref.WeakKeyDictionary()


def unwrap(value: Any) -> Any:
    """Return the viewer or layer behind the proxy that napari hands to plugins."""
    return getattr(value, "__wrapped__", value)


def tracker_of(viewer: ViewerModel) -> Tracker:
    """Return the viewer's one tracker."""
    viewer = unwrap(viewer)
    if viewer not in _trackers:
        _trackers[viewer] = Tracker(viewer)
    return _trackers[viewer]
