"""The small dialogs of the actions that need a number or a name. None of them blocks its caller."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QSpinBox,
    QWidget,
)

from slide_sequencer.model import edits
from slide_sequencer.plugin.figure import Figure
from slide_sequencer.project import Project
from slide_sequencer.widgets.actions import gestures
from slide_sequencer.widgets.dialogs import plain_label
from slide_sequencer.widgets.lengths import LengthBox, interval_box


def position(parent: QWidget, project: Project) -> None:
    """Ask where to move the chosen entries, and move them."""
    indices = gestures.chosen(project)
    box = QSpinBox()
    box.setRange(1, len(project.arrangement.order))
    box.setValue(indices[0] + 1)
    _prompt(
        parent,
        f"Move {gestures.named(project, indices)}",
        {"To position": box},
        lambda: gestures.move_to(project, box.value() - 1),
    )


def angle(parent: QWidget, turn: Callable[[float], None]) -> None:
    """Ask how far to turn, and call `turn` with the degrees."""
    box = QDoubleSpinBox()
    box.setRange(-360, 360)
    box.setDecimals(1)
    box.setSuffix("°")
    _prompt(parent, "Turn", {"Clockwise by": box}, lambda: turn(box.value()))


def stain(parent: QWidget, project: Project) -> None:
    """Ask for the stain of the chosen sections, and name it."""
    indices, result = gestures.chosen(project), project.result
    box = QComboBox()
    box.setEditable(True)
    box.setCompleter(None)  # It would turn "H" into "H&E".
    box.addItems(sorted(result.stain_names))
    box.setCurrentText(result.stain(edits.sections_at(result.arrangement, indices)[0]))
    box.lineEdit().setPlaceholderText("As the images show it")
    _prompt(
        parent,
        f"Stain of {gestures.named(project, indices)}",
        {"Stain": box},
        lambda: gestures.set_stain(project, indices, box.currentText()),
        note="Choose a stain or type a name. Sections with one name count as stained alike.",
    )


def one_stain(parent: QWidget, figure: Figure, stains: list[str]) -> None:
    """Ask which stain to show, and show it."""
    box = QComboBox()
    for stain in (None, *stains):
        box.addItem(stain or "All stains", stain)
    box.setCurrentIndex(box.findData(figure.stain) if figure.stain else 0)
    _prompt(parent, "One stain", {"Show": box}, lambda: figure.show_stain(box.currentData()))


def calibration(parent: QWidget | None, project: Project, *, cancel: str = "Cancel") -> QDialog:
    """Ask for the lengths that give the stack its true proportions."""
    settings, series = project.result.settings, project.result.series
    thickness = LengthBox(settings.thickness or series.spacing)
    pixel_size = LengthBox(project.result.pixel_size)
    interval = interval_box(settings.interval)
    pixel_size.setToolTip("The width of one pixel; of the finest, if the files differ")
    lengths = ("thickness", thickness), ("pixel_size", pixel_size)
    shown = {name: box.value() for name, box in lengths}

    def apply() -> None:
        # A length left alone stays as it was: unrounded, and the file's own if it came from there.
        changed = {name: box.value() or None for name, box in lengths if box.value() != shown[name]}
        project.update_settings(interval=interval.value(), **changed)

    return _prompt(
        parent,
        "Thickness and pixel size",
        {"Section thickness": thickness, "One section in": interval, "Pixel size": pixel_size},
        apply,
        note="These give the stack its true depth, in 3-D and in exports. Lengths are in µm.",
        cancel=cancel,
    )


def _prompt(
    parent: QWidget | None,
    title: str,
    fields: dict[str, QSpinBox | QDoubleSpinBox | QComboBox],
    on_accept: Callable[[], None],
    *,
    note: str = "",
    cancel: str = "Cancel",
) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    form = QFormLayout(dialog)
    if note:
        form.addRow(plain_label(note))
    for label, box in fields.items():
        form.addRow(label, box)
    buttons = QDialogButtonBox()
    buttons.addButton("OK", QDialogButtonBox.ButtonRole.AcceptRole)
    buttons.addButton(cancel, QDialogButtonBox.ButtonRole.RejectRole)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    form.addRow(buttons)
    dialog.accepted.connect(on_accept)
    dialog.setMinimumWidth(280)
    dialog.open()
    first = next(iter(fields.values()))
    first.setFocus()
    if text := first.lineEdit() if isinstance(first, QComboBox) else first:
        text.selectAll()
    return dialog
