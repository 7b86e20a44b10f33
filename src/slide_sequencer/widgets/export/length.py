"""A box for a length that may be unknown."""

from typing import Any

from qtpy.QtCore import QLocale, QTimer
from qtpy.QtGui import QFocusEvent
from qtpy.QtWidgets import QDoubleSpinBox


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

    def focusInEvent(self, event: QFocusEvent | None) -> None:
        """Select the text, as Qt accepts no digit in "unknown" or after the unit."""
        super().focusInEvent(event)
        self._after_click.start()

    def textFromValue(self, value: float) -> str:
        return f"{value:f}".rstrip("0").rstrip(".")

    def validate(self, text: str | None, position: int) -> Any:
        return super().validate((text or "").replace(",", "."), position)
