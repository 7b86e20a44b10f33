"""How widgets tell the user something, and ask. All text is shown as plain text."""

from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QLabel, QMessageBox, QWidget

from slide_sequencer.model import InputError
from slide_sequencer.plugin.messages import notify, show_failure, warn

__all__ = [
    "ask",
    "choose_files",
    "choose_folder",
    "choose_new_file",
    "notify",
    "plain_label",
    "report",
    "warn",
]


def report(error: Exception) -> None:
    """Show why something failed. Faults of the program are raised, to keep their traceback."""
    if not isinstance(error, InputError | OSError | MemoryError):
        raise error
    show_failure(str(error) or "There is not enough memory.")


def ask(parent: QWidget | None, text: str, yes: str, no: str = "Cancel") -> bool:
    """Ask a question with two named buttons, and wait for the answer."""
    box = QMessageBox(QMessageBox.Icon.Question, "Slide Sequencer", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    accept = box.addButton(yes, QMessageBox.ButtonRole.AcceptRole)
    box.addButton(no, QMessageBox.ButtonRole.RejectRole)
    box.exec()
    accepted = box.clickedButton() is accept
    box.deleteLater()
    return accepted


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
