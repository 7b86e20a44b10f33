"""The buttons that move a section to one of its best other places."""

from functools import partial

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QGridLayout, QLabel, QSizePolicy, QToolButton, QWidget

from slide_sequencer.model import InputError, Result, SectionId, Work
from slide_sequencer.ordering import Place, best_places
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.actions import gestures
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.joins import percent
from slide_sequencer.widgets.worker import Latest

COUNT = 3
#: Milliseconds that a join must stay in view before places are sought, so that browsing is free.
DELAY = 120


class BestPlaces(QWidget):
    """A row of buttons for each section of the join in view, found in the background."""

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__()
        self._dock = dock
        self._search = Latest(self)
        self._indices: tuple[int, ...] = ()
        self._question: tuple[object, ...] | None = None
        self._places: list[list[Place]] = []
        self._delay = QTimer(self)
        self._delay.setSingleShot(True)
        self._delay.setInterval(DELAY)
        self._delay.timeout.connect(self._start)
        self.labels = [QLabel(), QLabel()]
        self.buttons = [[QToolButton() for _ in range(COUNT)] for _ in self.labels]
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for row, (label, buttons) in enumerate(zip(self.labels, self.buttons, strict=True)):
            layout.addWidget(label, row, 0)
            for rank, button in enumerate(buttons):
                button.setProperty("raised", True)
                button.setProperty("place", (row, rank))
                button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
                button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
                button.clicked.connect(self._move)
                layout.addWidget(button, row, rank + 1)
                layout.setColumnStretch(rank + 1, 1)

    def show_for(self, indices: tuple[int, ...], *, seek: bool) -> None:
        """Offer the places of the sections at two indices; drop offers that no longer hold."""
        result = self._dock.project.result if self._dock.project else None
        question = (indices, seek, result.arrangement, result.settings) if result else ()
        if question == self._question:
            return
        self._indices, self._question = indices, question
        self._search.cancel()
        self._offer([])
        for label, index in zip(self.labels, indices, strict=False):
            label.setText(f"Move {index + 1}")
        if seek:
            self._delay.start()
        else:
            self._delay.stop()

    def _start(self) -> None:
        if self._dock.project is not None:
            result = self._dock.project.result
            sections = [result.arrangement.order[index] or "" for index in self._indices]
            self._search.start(partial(_find, result, sections), self._offer, _unless_unreadable)

    def _offer(self, places: list[list[Place]]) -> None:
        self._places = places
        for row, buttons in enumerate(self.buttons):
            for rank, button in enumerate(buttons):
                offered = row < len(places) and rank < len(places[row])
                button.setEnabled(offered)
                if not offered:
                    button.setText("\n" if places else "…\n")
                    button.setToolTip("")
                    continue
                boundary, confidence = places[row][rank]
                where = f"after {boundary}" if boundary else "to the start"
                button.setText(f"{where}\n{percent(confidence)}")
                tip = f"Move section {self._indices[row] + 1} {where}"
                button.setToolTip(tooltip(f"{tip}: {percent(confidence)} likely right"))

    def _move(self) -> None:
        row, rank = self.sender().property("place")
        if self._dock.project is not None:
            gestures.move(self._dock.project, [self._indices[row]], self._places[row][rank].index)


def _find(result: Result, sections: list[SectionId], work: Work) -> list[list[Place]]:
    return [best_places(result, section, count=COUNT, work=work) for section in sections]


def _unless_unreadable(error: Exception) -> None:
    """Stay silent about a file that cannot be read: the viewer and the scoring say so."""
    if not isinstance(error, InputError):
        dialogs.report(error)
