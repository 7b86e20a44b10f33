"""How widgets tell the user something, and ask. All text is shown as plain text."""

from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QFileDialog, QLabel, QMainWindow, QMessageBox, QWidget

from slide_sequencer.model import InputError
from slide_sequencer.plugin.messages import notify, show_failure, warn

__all__ = [
    "ask",
    "choose",
    "choose_files",
    "choose_folder",
    "choose_new_file",
    "inform",
    "notify",
    "plain_label",
    "report",
    "warn",
    "window",
]


#: A message lists no more notes than this; the rest are under its details.
MOST_NOTES = 6
_shown: set[QMessageBox] = set()


def window() -> QWidget | None:
    """Return the parent for a dialog. Just after another has closed, no window is active."""
    shown = (w for w in QApplication.topLevelWidgets() if isinstance(w, QMainWindow))
    return QApplication.activeWindow() or next(filter(QWidget.isVisible, shown), None)


def report(error: Exception) -> None:
    """Show why something failed. Faults of the program are raised, to keep their traceback."""
    if not isinstance(error, InputError | OSError | MemoryError):
        raise error
    show_failure(str(error) or "There is not enough memory.")


def ask(parent: QWidget | None, text: str, yes: str, no: str = "Cancel") -> bool:
    """Ask a question with two named buttons, and wait for the answer."""
    return choose(parent, text, yes, cancel=no) == yes


def choose(parent: QWidget | None, text: str, *answers: str, cancel: str = "Cancel") -> str | None:
    """Ask a question with a button for each answer, and return the one given, if any."""
    box = QMessageBox(QMessageBox.Icon.Question, "Slide Sequencer", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = {box.addButton(each, QMessageBox.ButtonRole.AcceptRole): each for each in answers}
    box.addButton(cancel, QMessageBox.ButtonRole.RejectRole)
    box.exec()
    answer = next((each for key, each in buttons.items() if key is box.clickedButton()), None)
    box.deleteLater()
    return answer


def inform(parent: QWidget | None, notes: list[str]) -> None:
    """Show notes that must not pass unseen, until they are closed. The work goes on meanwhile."""
    more = [f"… and {len(notes) - MOST_NOTES} more."] * (len(notes) > MOST_NOTES)
    text = "\n\n".join(notes[:MOST_NOTES] + more)
    box = QMessageBox(QMessageBox.Icon.Warning, "Slide Sequencer", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDetailedText("\n".join(notes) if more else "")
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    _shown.add(box)  # Without a parent, nothing else would hold it.
    box.finished.connect(lambda: _shown.discard(box))
    box.setModal(False)
    box.show()


def choose_folder(parent: QWidget | None, title: str, start: Path | None = None) -> Path | None:
    """Ask for a folder."""
    name = QFileDialog.getExistingDirectory(parent, title, str(start or ""))
    return Path(name) if name else None


def choose_files(
    parent: QWidget | None, title: str, start: Path | None = None, kinds: str = ""
) -> list[Path]:
    """Ask for files that exist."""
    names, _ = QFileDialog.getOpenFileNames(parent, title, str(start or ""), kinds)
    return [Path(name) for name in names]


def choose_new_file(
    parent: QWidget | None, title: str, start: Path | None = None, kinds: str = ""
) -> Path | None:
    """Ask for a file to write; the dialog has asked before one that exists is returned."""
    name, _ = QFileDialog.getSaveFileName(parent, title, str(start or ""), kinds)
    return Path(name) if name else None


def plain_label(text: str = "") -> QLabel:
    """Return a wrapping label that never reads its text as HTML."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label
