"""How a series is looked at: as sections, cut across or in 3-D, and how clean."""

from contextlib import suppress
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from napari.layers import Image

from slide_sequencer.model import Array, InputError, Result
from slide_sequencer.plugin.surfaces import Surfaces
from slide_sequencer.plugin.volume import SURFACE_LEVEL, Runner, Volume, Wanted
from slide_sequencer.readers import preview
from slide_sequencer.stack import Stack
from slide_sequencer.stack.cleaning import Cleaning
from slide_sequencer.stack.reconstruction import Reconstruction
from slide_sequencer.stack.survey import find_cleaning

if TYPE_CHECKING:
    from slide_sequencer.plugin.view import SeriesView

#: The 3-D view first looks along this direction of z, y and x, from above and from one side.
OBLIQUE = 0.55, 0.42, 0.72
#: A cut first lies this far along its axis, off the midline, which in many organs is a cleft.
FIRST_CUT = 0.44
#: A channel is shaded if it fills this share of what the fullest does. The rest shine through.
SOLID = 1 / 3


class Sight(Enum):
    """What the canvas shows. The value is the order of napari's axes, and how many it draws."""

    SECTIONS = (0, 1, 2), 2
    CUT_DOWN = (2, 1, 0), 2
    CUT_ACROSS = (1, 2, 0), 2
    VOLUME = (0, 1, 2), 3


class Switches(NamedTuple):
    """Tissue only, and Even staining."""

    tissue_only: bool
    even: bool


class Figure:
    """The part of a `SeriesView` that changes what its layers show, and nothing that is saved.

    Attributes
    ----------
    stain
        The only stain that is shown, if any.
    """

    def __init__(self, view: "SeriesView", run: Runner) -> None:
        self._view, self._run = view, run
        self.stain: str | None = None
        self.surfaces = Surfaces(view)
        self._switches = {False: Switches(False, False), True: Switches(True, True)}
        self._volume = Volume(run, self._show_volume)
        self._cleaning = Cleaning()
        self._cleaned_for: object = None
        self._read_for: tuple[object, ...] = ()
        self._settled = Sight.SECTIONS
        self._aligned_here = self._elastic = self._rendered_clean = False
        self._interpolation: dict[object, str] = {}

    @property
    def sight(self) -> Sight:
        """What the viewer's axes show now, however they came to."""
        dims = self._view.viewer.dims
        if dims.ndisplay == 3:
            return Sight.VOLUME
        if dims.ndim - 3 not in dims.displayed:
            return Sight.SECTIONS
        return Sight.CUT_DOWN if dims.ndim - 2 in dims.displayed else Sight.CUT_ACROSS

    @property
    def deep(self) -> bool:
        """Whether the canvas shows the stack's depth."""
        return self.sight is not Sight.SECTIONS

    @property
    def switches(self) -> Switches:
        """Those of the present sight. They start off for sections, and on for the others."""
        return self._switches[self.deep]

    @property
    def alters(self) -> bool:
        """Whether the sections are shown other than they are."""
        return any(self._switches[False]) or self.stain is not None

    @property
    def reading(self) -> bool:
        """Whether the 3-D view or the cut is still to sharpen."""
        return self._volume.reading

    def finish(self) -> None:
        """Wait until it has."""
        self._volume.finish()

    def look(self, sight: Sight) -> None:
        """Show the sections, a cut or the 3-D view."""
        dims, (order, drawn) = self._view.viewer.dims, sight.value
        if sight is not Sight.SECTIONS:
            self._align()
        others = dims.ndim - 3
        axes = (*range(others), *(others + axis for axis in order))
        if drawn == 3:
            dims.ndisplay, dims.order = 3, axes
        else:
            dims.order, dims.ndisplay = axes, 2
        if sight in (Sight.CUT_DOWN, Sight.CUT_ACROSS):
            start, stop, _ = dims.range[axes[-3]]
            dims.set_point(axes[-3], start + FIRST_CUT * (stop - start))

    def switch(self, **changes: bool) -> None:
        """Set ``tissue_only`` or ``even`` for the present sight."""
        self._switches[self.deep] = self.switches._replace(**changes)
        self._view.update()

    def show_stain(self, stain: str | None) -> None:
        """Show only the sections of one stain, or all again."""
        self.stain = stain
        self._view.update()

    def keep_aligned(self) -> None:
        """Leave the stack aligned when the sections are shown again."""
        self._align()
        self._aligned_here = False

    def stack(self, result: Result) -> Stack:
        """Return the stack that the layers show of a result."""
        if self.stain not in result.stain_names:
            self.stain = None
        if result.series is not self._view.planes.stack.result.series or not self.alters:
            self._cleaning, self._cleaned_for = Cleaning(), None
        shown = self._view.planes.stack
        stack = (
            shown.showing(result) if shown.stain == self.stain else Stack(result, stain=self.stain)
        )
        return stack.cleaned(self._cleaning)

    def volume(self) -> Array | Reconstruction | None:
        """Return what stands in for the layers' coarsest level, while depth is shown."""
        shown = self._view.viewer is not None and self.deep  # A layer can outlive its viewer.
        return self._volume.get(self._view.planes.stack) if shown else None

    def forget(self) -> None:
        """Drop the volume, and give the layers back their plain rendering."""
        if self._rendered_clean:
            self._choose_rendering(clean=False)
        self._volume.forget()
        self._read_for = ()

    def prepare(self) -> None:
        """Get ready for the axes as they now are, before napari slices the layers."""
        if self.sight in (Sight.CUT_DOWN, Sight.CUT_ACROSS):
            self._hold_level()  # Or the window would wait for a row of every section.
        self.refresh()

    def settle(self) -> bool:
        """Follow a change of the axes that napari has made; return whether the sight is new."""
        before, self._settled = self._settled, (sight := self.sight)
        if sight is before or self._view.provisional:
            return False
        self._hold_level()
        self._smooth(sight in (Sight.CUT_DOWN, Sight.CUT_ACROSS))
        if before is Sight.SECTIONS:
            self._align()
        elif sight is Sight.SECTIONS and self._aligned_here:
            self._aligned_here = False
            self._view.project.update_settings(aligned=False)
        camera = self._view.viewer.scene.camera
        if sight is Sight.VOLUME and np.isclose(abs(camera.view_direction[0]), 1):
            camera.set_view_direction(OBLIQUE, (0, -1, 0))
        return True

    def refresh(self) -> None:
        """Start whatever reading the project, the switches or the sight now call for."""
        view, result = self._view, self._view.project.result
        settings, frame = result.settings, view.frame
        # An alignment that the user chooses meanwhile is theirs to keep.
        self._aligned_here &= settings.aligned and settings.elastic == self._elastic
        self._elastic = settings.elastic
        found = result.inputs, result.poses, result.stains, settings.labels
        if view.provisional or frame is None:
            return
        if self._cleaned_for != (found, self._switches[False]):
            self._clean(result, found)
        if not self.deep:
            self.forget()
            return
        cut, scale = self.sight is not Sight.VOLUME, view.sizes(in_3d=True).scale
        if self._read_for[:1] != (cut,):
            self._volume.forget()
        shading = () if cut else self._choose_rendering(clean=self.switches.tissue_only)
        wanted = Wanted(*self.switches, cut, scale[0] / scale[2], shading)
        request = cut, wanted, self.stain, found, settings.aligned, result.shown_warps
        if request != self._read_for:
            self._read_for = request
            self._volume.update(view.planes.stack.cleaned(Cleaning()), wanted)
        if cut:  # for layers that have been replaced
            self._hold_level(again=False)
            self._smooth(cut)

    def _align(self) -> None:
        """Align the stack while its depth is shown, which is otherwise a jumble."""
        if not self._view.project.result.settings.aligned:
            self._view.project.update_settings(aligned=True)
            self._aligned_here = True

    def _clean(self, result: Result, found: object) -> None:
        switches = self._switches[False]
        self._cleaned_for = request = found, switches

        def show(cleaning: Cleaning) -> None:
            if self._cleaned_for is request and cleaning != self._cleaning:
                self._cleaning, planes = cleaning, self._view.planes
                planes.stack = planes.stack.cleaned(cleaning)
                for layer in self._view.layers:
                    layer.refresh()

        if any(switches):
            options: dict[str, Any] = switches._asdict() | {"lenient": True}
            self._run(self, lambda work: find_cleaning(result, **options, work=work), show)
        else:
            show(Cleaning())

    def _choose_rendering(self, *, clean: bool) -> tuple[float, ...]:
        """Suit the rendering to the switch, unless the user chose one; return its `whites`."""
        layers, stack = self._view.layers, self._view.planes.stack
        clean = clean and not any(stack.labels)
        if clean != self._rendered_clean:
            self._rendered_clean = clean
            plain = "minip" if stack.brightfield and len(layers) == 1 else "mip"
            filling = [_filling(layer) if clean else 0 for layer in layers]
            for layer, own in zip(layers, filling, strict=True):
                solid = clean and own >= SOLID * max(filling)
                if layer.rendering == (plain if clean else "iso"):
                    with layer.events.rendering.blocker(self.refresh):
                        layer.rendering = "iso" if solid else plain
                    layer.iso_threshold = SURFACE_LEVEL * layer.contrast_limits[1]
        # Brightfield needs its glass in a minimum projection, and would hide in it in any other.
        dark_ground = ("iso", "mip", "attenuated_mip") if stack.brightfield else ("iso",)
        whites = np.zeros(len(stack.channels))
        for layer in layers:
            if clean and layer.rendering in dark_ground:
                whites[layer.data[0].channel] = layer.contrast_limits[1]  # None is all
        return tuple(whites.tolist()) if whites.any() else ()

    def _hold_level(self, *, again: bool = True) -> None:
        """Keep a cut on the level that the volume stands in for; `again` measures that anew."""
        cut = self.sight in (Sight.CUT_DOWN, Sight.CUT_ACROSS)
        for layer in () if self._view.provisional else self._view.layers:
            last = len(layer.data) - 1
            if cut and (again or layer.locked_data_level != last):
                layer.locked_data_level = last
            elif not cut and again and layer in self._interpolation:
                layer.locked_data_level = None

    def _smooth(self, cut: bool) -> None:
        """Interpolate the pixels of a cut, and give the layers their own setting back after."""
        for layer in self._view.layers:
            if cut and layer not in self._interpolation:
                self._interpolation[layer] = layer.interpolation2d
                if not any(self._view.planes.stack.labels):
                    layer.interpolation2d = "linear"
            elif not cut and layer in self._interpolation:
                layer.interpolation2d = self._interpolation[layer]
        if not cut:
            self._interpolation = {}

    def _show_volume(self) -> None:
        if self.sight is Sight.VOLUME:
            for layer in self._view.layers:
                layer.refresh()
                layer.iso_threshold = layer.iso_threshold  # napari scales it by the values' type.
        elif self.deep:
            self._hold_level()


def _filling(layer: Image) -> float:
    """Return how much of the middle section a channel fills, from 0 to 1."""
    level, (low, high) = layer.data[0], layer.contrast_limits
    stack = level.planes.stack
    if level.channel is not None and len(stack.channels) > 1:
        with suppress(InputError):
            section = stack.sections[len(stack.sections) // 2]
            values = stack.pixel_type.convert(section, preview(section))[..., level.channel]
            return float(((values - low) / (high - low)).clip(0, 1).mean())
    return 0
