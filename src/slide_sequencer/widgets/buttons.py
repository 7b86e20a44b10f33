"""Buttons made in one call."""

from collections.abc import Callable

from qtpy.QtWidgets import QPushButton


def button(text: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
    """Return a button that calls `action`."""
    made = QPushButton(text)
    made.setToolTip(tooltip)
    made.clicked.connect(lambda: action())
    return made


def tool_button(text: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
    """Return a button that stays down while its tool is in use."""
    made = button(text, tooltip, action)
    made.setCheckable(True)
    return made


def main_button(text: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
    """Return the button that a dock is for, large and coloured."""
    made = button(text, tooltip, action)
    made.setStyleSheet(
        "QPushButton { font-size: 15pt; font-weight: bold; padding: 10px; }"
        "QPushButton:enabled { background: #0072b2; color: white; }"
        "QPushButton:hover { background: #1a86c6; }"
    )
    return made
