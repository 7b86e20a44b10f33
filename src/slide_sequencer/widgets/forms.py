"""The parts that the docks' forms are made of."""

from collections.abc import Mapping
from typing import Any

from qtpy.QtGui import QColor, QPalette
from qtpy.QtWidgets import QComboBox, QFormLayout, QHBoxLayout, QWidget
from superqt import QCollapsible


def choice(items: Mapping[str, Any], tooltip: str) -> QComboBox:
    """Return a box that lists titles, each with its value as data."""
    box = QComboBox()
    box.setToolTip(tooltip)
    box.setMinimumWidth(80)  # Otherwise the longest item sets the dock's width.
    for title, value in items.items():
        box.addItem(title, value)
    return box


def row(*widgets: QWidget) -> QWidget:
    """Return widgets side by side."""
    made = QWidget()
    layout = QHBoxLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return made


def form(*rows: tuple[str, QWidget] | tuple[QWidget]) -> QFormLayout:
    """Return a form of labelled fields; one without a label takes the whole width."""
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for each in rows:
        layout.addRow(*each)
    return layout


def fold(title: str, tooltip: str) -> QCollapsible:
    """Return a closed panel. Its content is hidden meanwhile, so that Tab does not enter it."""
    panel = QCollapsible(title)
    palette = panel.toggleButton().palette()
    palette.setColor(QPalette.ColorRole.WindowText, QColor("#969ca6"))  # for both themes
    panel.toggleButton().setPalette(palette)
    panel.setExpandedIcon("▼")
    panel.setCollapsedIcon("▶")
    panel.toggleButton().setToolTip(tooltip)
    panel.layout().setContentsMargins(0, 0, 0, 0)
    panel.setDuration(0)
    panel.content().hide()
    panel.toggled.connect(panel.content().setVisible)
    # superqt holds the content to the height that it had on opening; a form may be longer.
    panel.toggled.connect(lambda: panel.content().setMaximumHeight(2**24 - 1))
    return panel
