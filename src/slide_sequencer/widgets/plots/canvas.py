"""A figure in napari's theme, whose sections can be clicked, and which can be saved."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.backend_bases import MouseEvent
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from napari import Viewer
from napari.utils.theme import get_theme
from qtpy.QtCore import QLineF, QPointF
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen

from slide_sequencer.model import InputError
from slide_sequencer.readers import OUTPUT_MARK
from slide_sequencer.saving import atomic
from slide_sequencer.saving.paths import protect_sources
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.export.quick import beside
from slide_sequencer.widgets.plots.figures import Places

Drawing = Callable[[Figure], list[Places]]

#: The kinds of file that a plot is saved as.
SUFFIXES = (".png", ".svg", ".pdf")
SAVED_DPI = 200
CURRENT_COLOR = "#e8404a"


class PlotCanvas(FigureCanvasQTAgg):
    """Shows a drawing and marks the current section in it; a click selects the nearest section.

    Attributes
    ----------
    places
        Where the drawing shows each section.
    """

    def __init__(self, viewer: Viewer, *, font_size: float = 10) -> None:
        super().__init__(Figure(layout="constrained"))
        self._viewer, self._font_size = viewer, font_size
        self._controller = controller_of(viewer)
        self._drawing: Drawing | None = None
        self.places: list[Places] = []
        self.setToolTip("Click a section to select it")
        self.mpl_connect("button_press_event", self._select)
        self._controller.current_changed.connect(self.update)
        viewer.events.theme.connect(self._redraw)
        self._redraw()

    def show_drawing(self, drawing: Drawing | None) -> None:
        """Show another drawing, or none."""
        self._drawing = drawing
        self._redraw()

    def save(self, name: str) -> None:
        """Ask for a file, suggesting `name`, and save the plot there."""
        project = self._controller.project
        kinds = ";;".join(f"{suffix[1:].upper()} (*{suffix})" for suffix in SUFFIXES)
        if project is None:
            return
        start = beside(project.result.series) / f"{name}.png"
        if not (path := dialogs.choose_new_file(self, "Save the plot", start, kinds)):
            return
        try:
            protect_sources(project.result.series, path)
            if (suffix := path.suffix.lower()) not in SUFFIXES:
                raise InputError(f"The name {path.name} must end in {', '.join(SUFFIXES)}.")
            # The mark keeps a plot that is saved among the images from being read as a section.
            mark = {"Software": OUTPUT_MARK} if suffix == ".png" else None
            with atomic(path) as temporary, rc_context(self._style()):
                self.figure.savefig(temporary, format=suffix[1:], dpi=SAVED_DPI, metadata=mark)
        except InputError as error:
            dialogs.report(error)
        else:
            dialogs.notify(f"Saved {path.name}.")

    def draw(self) -> None:
        with rc_context(self._style()):  # ticks are made only now
            super().draw()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        project = self._controller.project
        current = project and project.arrangement.order[project.current]
        with QPainter(self) as painter:  # over the figure, which takes far longer to draw
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(CURRENT_COLOR), 1.5))
            for places in self.places:
                if current in places.sections:
                    x, y = places.pixels()[places.sections.index(current)]
                    box = places.axes.bbox
                    if np.isnan(x):
                        painter.drawLine(QLineF(self.point(box.x0, y), self.point(box.x1, y)))
                    elif np.isnan(y):
                        painter.drawLine(QLineF(self.point(x, box.y0), self.point(x, box.y1)))
                    else:
                        painter.drawEllipse(self.point(x, y), 7, 7)

    def point(self, x: float, y: float) -> QPointF:
        """Return the place in the widget of one of the figure's pixels."""
        return QPointF(x, self.figure.bbox.height - y) / self.device_pixel_ratio

    def _redraw(self) -> None:
        style = self._style()
        with rc_context(style):
            self.figure.clear()
            self.figure.set_facecolor(style["axes.facecolor"])
            self.places = self._drawing(self.figure) if self._drawing else []
        self.draw_idle()

    def _select(self, event: MouseEvent) -> None:
        project = self._controller.project
        for places in self.places:
            if project and places.axes is event.inaxes and places.sections:
                distances = np.nansum((places.pixels() - (event.x, event.y)) ** 2, axis=1)
                project.go_to_section(places.sections[distances.argmin()])

    def _style(self) -> dict[Any, Any]:
        theme = get_theme(self._viewer.theme)
        inked = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")
        return dict.fromkeys(inked, theme.text.as_hex()) | {
            "axes.facecolor": theme.background.as_hex(),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": "medium",
            "axes.formatter.useoffset": False,
            "font.size": self._font_size,
        }
