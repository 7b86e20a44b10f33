"""The form for the channel and the mask settings."""

from dataclasses import asdict
from typing import Any

from magicgui.widgets import ComboBox, Container, FloatSlider

from slide_sequencer.model import MaskSettings, Result

POLARITIES = {
    "auto": "Automatic",
    "dark": "Darker than the glass",
    "bright": "Brighter than the glass",
    "outlined": "Only outlined (embedded)",
    "everywhere": "The whole image",
}
HOLES = {"none": "None", "small": "Small ones", "all": "All"}
PIECES = {"largest": "The largest", "main": "All but dust and edges", "all": "All"}


def _choice(name: str, label: str, options: dict[Any, str], tooltip: str) -> ComboBox:
    choices = [(text, value) for value, text in options.items()]
    return ComboBox(name=name, label=label, choices=choices, tooltip=tooltip)


class SettingsForm(Container):
    """One control for the channel to order by, and one for each field of `MaskSettings`."""

    def __init__(self) -> None:
        self._channels: list[tuple[str, int]] = [("All", -1)]
        channel = ComboBox(
            name="channel",
            label="Order by",
            choices=lambda _: self._channels,
            tooltip="The channel that masks, features and solvers use",
        )
        super().__init__(
            widgets=[
                channel,
                _choice(
                    "polarity", "Tissue is", POLARITIES, "How tissue differs from its surround"
                ),
                FloatSlider(
                    name="threshold",
                    label="Threshold",
                    min=0.2,
                    max=5,
                    step=0.05,
                    tooltip="1 is what each section finds for itself; lower keeps paler tissue",
                ),
                FloatSlider(
                    name="smoothing",
                    label="Smoothing",
                    max=3,
                    step=0.1,
                    tooltip="Blur before the threshold, in percent of the image's size",
                ),
                _choice("holes", "Fill holes", HOLES, "Which enclosed holes count as tissue"),
                _choice("pieces", "Keep pieces", PIECES, "Which separate pieces count as tissue"),
            ]
        )
        self.margins = (0, 0, 0, 0)

    def chosen(self) -> dict[str, Any]:
        """Return the form's values as fields of `Settings`."""
        values = self.asdict()
        channel = values.pop("channel")
        return {"channel": None if channel < 0 else channel, "mask": MaskSettings(**values)}

    def show_settings(self, result: Result) -> None:
        """Show the settings of a result, without a signal."""
        channels = max((section.channels for section in result.series.sections), key=len)
        several = channels if len(channels) > 1 else ()
        channel = result.settings.channel
        with self.changed.blocked():
            self._channels = [("All channels", -1), *((c.name, n) for n, c in enumerate(several))]
            self["channel"].reset_choices()
            self["channel"].enabled = bool(several)
            self["channel"].value = -1 if channel is None or channel >= len(several) else channel
            for name, value in asdict(result.settings.mask).items():
                self[name].value = value
