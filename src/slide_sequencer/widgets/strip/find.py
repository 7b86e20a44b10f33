"""The box that finds a section by name."""

from qtpy.QtCore import QEvent, Qt, Signal
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QLineEdit

from slide_sequencer.model import SectionId
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.actions.table import ACTIONS
from slide_sequencer.widgets.marks import DOUBTFUL


class FindBox(QLineEdit):
    """Finds as the user types. Down and Up step through the matches; Enter and Escape leave."""

    found = Signal(str)
    left = Signal()

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__()
        self._dock = dock
        self._match = 0
        row = ACTIONS["find"]
        self.setPlaceholderText("Find name")
        self.setToolTip(tooltip(f"{row.tip}; Down for the next match", row.keys[0]))
        self.setFixedWidth(88)
        self.textEdited.connect(self._show_first)

    def begin(self) -> None:
        """Take the keyboard, ready for a new name."""
        self.activateWindow()
        self.setFocus()
        self.selectAll()

    def event(self, event: QEvent) -> bool:
        steps = {Qt.Key.Key_Down: 1, Qt.Key.Key_Up: -1}
        leaving = Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape
        if not isinstance(event, QKeyEvent) or event.key() not in (*steps, *leaving):
            return super().event(event)
        if event.type() == QEvent.Type.KeyPress:
            if event.key() in steps:
                self._show(self._match + steps[Qt.Key(event.key())])
            else:
                self.left.emit()
        event.accept()
        return True

    def _matches(self) -> list[SectionId]:
        if self._dock.project is None:
            return []
        result, wanted = self._dock.project.result, self.text().strip().casefold()
        sections = (*result.arrangement.placed, *result.arrangement.aside)
        names = {section: result.series.by_id[section].name.casefold() for section in sections}
        # The shortest name first: "s1" means s1.tif rather than s12.tif.
        return sorted((s for s in sections if wanted in names[s]), key=lambda s: len(names[s]))

    def _show_first(self) -> None:
        self._show(0)

    def _show(self, match: int) -> None:
        matches = self._matches()
        self.setStyleSheet("" if matches else f"QLineEdit {{ color: {DOUBTFUL.color}; }}")
        if matches and self.text().strip():
            self._match = match % len(matches)
            self.found.emit(matches[self._match])
