"""The boxes for the lengths that give a stack its proportions."""

from typing import Any

from qtpy.QtCore import QLocale, QTimer
from qtpy.QtGui import QFocusEvent
from qtpy.QtWidgets import QDoubleSpinBox, QSpinBox


class LengthBox(QDoubleSpinBox):
    """Micrometres, typed with a decimal point or comma; 0 is shown as unknown."""

    def __init__(self, value: float | None = None) -> None:
        super().__init__()
        self.setLocale(QLocale.c())
        self.setDecimals(6)
        self.setRange(0, 100_000)
        self.setSuffix(" µm")
        self.setSpecialValueText("unknown")
        self.setValue(value or 0)
        self._after_click = QTimer(self)
        self._after_click.setSingleShot(True)
        self._after_click.timeout.connect(self.selectAll)
        self.lineEdit().selectionChanged.connect(self._keep_unknown_selected)

    def focusInEvent(self, event: QFocusEvent | None) -> None:
        """Select the text, as Qt accepts no digit in "unknown" or after the unit."""
        super().focusInEvent(event)
        self._after_click.start()

    def _keep_unknown_selected(self) -> None:
        """Select it again after a click, as when Tab has brought the focus here first."""
        unknown = self.text() == self.specialValueText()
        if unknown and self.hasFocus() and not self.lineEdit().hasSelectedText():
            self._after_click.start()

    def textFromValue(self, value: float) -> str:
        return f"{value:f}".rstrip("0").rstrip(".")

    def validate(self, text: str | None, position: int) -> Any:
        return super().validate((text or "").replace(",", "."), position)


def interval_box(interval: int = 1) -> QSpinBox:
    """Return a box for the sampling interval."""
    box = QSpinBox()
    box.setRange(1, 10_000)
    box.setValue(interval)
    box.setToolTip("1 if every section was imaged, 6 if one in six was")
    return box
