"""Compare's pictures, which lie in its dock or take the place of the canvas."""

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QVBoxLayout, QWidget

from slide_sequencer.model import Join, Result
from slide_sequencer.widgets.actions.dock import ReviewDock
from slide_sequencer.widgets.compare.neighbours import Neighbours
from slide_sequencer.widgets.compare.view import CompareView
from slide_sequencer.widgets.cover import Cover, canvas_beside
from slide_sequencer.widgets.dialogs import plain_label
from slide_sequencer.widgets.joins import Joins, ShownJoin

GUIDE = """Neighbours show the same structures in the same places, and each lies on the way from \
the section before it to the one after.

If these two are neighbours, press Return.

If not, choose a repair below to see it, and press Return to take it. Each percentage is \
that of the join which you see, and several can be right.

Esc gives the canvas back."""


class Pictures(QWidget):
    """The two sections of a join, above the row with their neighbours.

    Attributes
    ----------
    moved
        Emitted with `is_large` when that changes.
    """

    moved = Signal(bool)

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__()
        self._dock = dock
        self.view, self.neighbours = CompareView(dock), Neighbours(dock)
        self._join: Join | None = None
        self._cover: Cover | None = None
        self._sheet, self._over, self._guide = QWidget(), QWidget(self), plain_label(GUIDE)
        self._guide.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        self._guide.hide()
        self._over.hide()
        self._over.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._over.setFocusProxy(dock)
        self.destroyed.connect(self._over.deleteLater)
        sheet, own, _ = layouts = [QVBoxLayout(each) for each in (self._sheet, self, self._over)]
        for layout in layouts:
            layout.setContentsMargins(0, 0, 0, 0)
        sheet.addWidget(self.view, 7)
        sheet.addWidget(self.neighbours, 3)
        own.addWidget(self._guide, 1)
        own.addWidget(self._sheet, 1)
        for panes in (self.view, self.neighbours):
            dock.thumbnails.ready.connect(panes.update)
        for event in (dock.viewer.dims.events.ndisplay, dock.viewer.dims.events.order):
            event.connect(self._give_way)

    @property
    def is_large(self) -> bool:
        """Whether they cover the canvas."""
        return not self._over.isHidden()

    def set_large(self, large: bool) -> None:
        """Move them over the canvas, or back into the dock."""
        if large == self.is_large or (canvas := canvas_beside(self._dock)) is None:
            return
        self._cover = self._cover or Cover(self._over, canvas)
        (self._over if large else self).layout().addWidget(self._sheet)
        self._guide.setVisible(large)
        if large:
            self._cover.show()
            self._dock.setFocus()
        else:
            self._over.hide()
        self.moved.emit(large)

    def show_join(self, join: ShownJoin | None, joins: Joins, preview: Result | None) -> None:
        """Show one of the joins of the project's result, or of a preview."""
        self.view.preview = self.neighbours.preview = preview
        self.view.pair = (join.left, join.right) if join else ()
        if (shown := join.join if join else None) != self._join:
            self._join = shown
            self.view.fit()
        self.view.update()
        self.neighbours.show_around(join, joins)

    def _give_way(self) -> None:
        self.set_large(False)
