from qtpy.QtCore import QPoint, QUrl
from qtpy.QtWidgets import QWidget

from slide_sequencer.widgets import manual


def test_the_manual_opens_at_the_keys_and_follows_its_links(qtbot):
    qtbot.addWidget(window := QWidget())
    shown = manual.show_manual(window, manual.KEYS)
    top = shown.text.cursorForPosition(QPoint(40, 10))
    assert top.block().text() == "Actions and keys"
    shown.text.anchorClicked.emit(QUrl("by-hand.md"))
    assert shown.text.toPlainText().startswith("Aligning by hand")
    assert manual.show_manual(window) is shown
    assert shown.contents.currentItem().text() == "Tutorial"
