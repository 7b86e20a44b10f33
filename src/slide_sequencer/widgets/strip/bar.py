"""The row of menus and buttons above the strip."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QToolBar, QToolButton, QWidget

from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.actions.table import MENUS
from slide_sequencer.widgets.joins import Joins
from slide_sequencer.widgets.marks import DOUBTFUL, DUPLICATE, GAP
from slide_sequencer.widgets.recent import RecentMenu
from slide_sequencer.widgets.strip.find import FindBox

#: The buttons in the middle, in groups. In a narrow window the last move into a menu.
BUTTONS = (
    ("undo", "redo"),
    ("reverse", "mirror", "insert_gap", "set_aside"),
    ("side_view", "grid", "zoom_out", "zoom_in"),
)


class Bar(QWidget):
    """The menus, the count of doubts, the frequent actions and the box to find a section."""

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__()
        self.find_box = FindBox(dock)
        self.doubt_count = QLabel()
        self.doubt_count.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.doubt_count.setMinimumWidth(90)
        legend = (f"{mark.shape}: {mark.meaning.lower()}" for mark in (DOUBTFUL, GAP, DUPLICATE))
        self.doubt_count.setToolTip(tooltip("\n".join(["Joins that deserve a look", *legend])))

        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        menus = {title: QToolButton() for title in MENUS}
        self.aligned = menus["Aligned"]
        self.aligned.setProperty("raised", True)
        self.aligned.setToolTip(tooltip("Lay each section on its neighbours", "A"))
        self.aligned.setMinimumWidth(
            self.fontMetrics().horizontalAdvance("Aligned: Elastic ▾") + 16
        )
        for title, button in menus.items():
            button.setText(f"{title} ▾")
            button.setMenu(dock.menu(MENUS[title]))
            button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            if title not in ("Aligned", "Help"):
                layout.addWidget(button)
        series = menus["Series"].menu()
        series.insertMenu(dock.action["open_project"], RecentMenu(dock.viewer, self))
        menus["Help"].setText("?")
        menus["Help"].setToolTip("The manual and the keys")
        menus["Help"].setProperty("raised", True)
        layout.addSpacing(8)
        layout.addWidget(dock.button("previous_doubt"))
        layout.addWidget(self.doubt_count)
        layout.addWidget(dock.button("next_doubt"))
        layout.addWidget(_buttons(dock), 1)
        layout.addWidget(self.aligned)
        layout.addWidget(dock.button("by_hand"))
        layout.addWidget(self.find_box)
        layout.addWidget(menus["Help"])

    def show_alignment(self, mode: str) -> None:
        """Say whether alignment is Off, Rigid or Elastic."""
        self.aligned.setText(f"Aligned: {mode} ▾")

    def show_count(self, joins: Joins) -> None:
        """Say how many doubts are left."""
        sign = f"<span style='color: {DOUBTFUL.color}'>▲</span> " if joins.doubts else ""
        self.doubt_count.setText(sign + joins.summary)


def _buttons(dock: ReviewDock) -> QToolBar:
    bar = QToolBar()
    bar.setStyleSheet("QToolBar { spacing: 3px; padding: 0; }")
    more = bar.findChild(QToolButton, "qt_toolbar_ext_button")  # Its icon is black in any theme.
    more.setText("»")
    more.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
    more.setStyleSheet("padding: 0;")
    for group in BUTTONS:
        space = QWidget()
        space.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(space)
        for name in group:
            bar.addAction(dock.action[name])
            bar.widgetForAction(dock.action[name]).setProperty("raised", True)
    return bar
