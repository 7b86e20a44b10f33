"""Lay a widget over napari's canvas and layer list, which together have room for two sections."""

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QMainWindow, QWidget

from slide_sequencer.widgets.base import dock_of


class Cover(QObject):
    """Keeps a widget, which is hidden at first, over a canvas."""

    def __init__(self, widget: QWidget, canvas: QWidget) -> None:
        super().__init__(widget)
        self._widget, self._canvas = widget, canvas
        widget.setParent(canvas.parentWidget())
        widget.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        widget.hide()
        canvas.installEventFilter(self)

    def show(self) -> None:
        """Show the widget in place of the canvas."""
        self._place()
        self._widget.show()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        # Qt raises the canvas whenever another tab of the docks is chosen.
        kinds = QEvent.Type.Resize, QEvent.Type.Move, QEvent.Type.ZOrderChange
        if event and event.type() in kinds:
            self._place()
        return False

    def _place(self) -> None:
        place = self._canvas.geometry()
        place.setLeft(0)
        self._widget.setGeometry(place)
        self._widget.raise_()


def canvas_beside(widget: QWidget) -> QWidget | None:
    """Return the canvas of the window in which a widget is docked, if it is."""
    dock = dock_of(widget)
    window = dock.parentWidget() if dock else None
    return window.centralWidget() if isinstance(window, QMainWindow) else None
