"""The form for the channel and the mask settings."""

from dataclasses import asdict
from typing import Any

from magicgui.widgets import ComboBox, FloatSlider
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFormLayout, QWidget

from slide_sequencer.model import MaskSettings, Result
from slide_sequencer.model.looks import with_looks

POLARITIES = {
    "auto": "Automatic",
    "dark": "Darker than glass",
    "bright": "Brighter than glass",
    "outlined": "Only outlined",
    "everywhere": "The whole image",
}
HOLES = {"none": "None", "small": "Small ones", "all": "All"}
PIECES = {"largest": "The largest", "main": "All but debris", "all": "All"}


def _choice(name: str, label: str, options: dict[Any, str], tooltip: str) -> ComboBox:
    choices = [(text, value) for value, text in options.items()]
    return ComboBox(name=name, label=label, choices=choices, tooltip=tooltip)


def _slider(name: str, label: str, low: float, high: float, tooltip: str) -> FloatSlider:
    return FloatSlider(name=name, label=label, min=low, max=high, step=0.05, tooltip=tooltip)


class SettingsForm(QWidget):
    """One control for the channel to order by, and one for each field of `MaskSettings`."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        controls = (
            _choice("channel", "Order by", {-1: ""}, "The channel that masks and solvers use"),
            _choice("polarity", "Tissue is", POLARITIES, "How tissue differs from its surround"),
            _slider("threshold", "Threshold", 0.2, 5, "1 is automatic; lower keeps paler tissue"),
            _slider("smoothing", "Smoothing", 0, 3, "Blur, in percent of the image's size"),
            _choice("holes", "Fill holes", HOLES, "Which enclosed holes count as tissue"),
            _choice("pieces", "Keep pieces", PIECES, "Which separate pieces count as tissue"),
        )
        self.controls = {control.name: control for control in controls}
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for control in controls:
            layout.addRow(control.label, control.native)
            control.changed.connect(self._announce)

    def chosen(self) -> dict[str, Any]:
        """Return the form's values as fields of `Settings`."""
        values: dict[str, Any] = {name: control.value for name, control in self.controls.items()}
        channel = values.pop("channel")
        return {"channel": None if channel < 0 else channel, "mask": MaskSettings(**values)}

    def show_settings(self, result: Result) -> None:
        """Show the settings of a result, without a signal."""
        channels = with_looks(result.series.channels, result.settings.looks, result.series.name)
        names = [channel.name for channel in channels] if len(channels) > 1 else []
        chosen, control = result.settings.channel, self.controls["channel"]
        self.blockSignals(True)
        control.choices = [(name, n) for n, name in enumerate(["All channels", *names], -1)]
        control.enabled = bool(names)
        control.value = chosen if chosen in control.choices else -1
        for name, value in asdict(result.settings.mask).items():
            self.controls[name].value = value
        self.blockSignals(False)

    def _announce(self) -> None:
        self.changed.emit()
