"""The choice of other images of the same sections."""

from pathlib import Path

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.buttons import button


class OtherImages(QWidget):
    """A folder whose images are exported in place of the sections' own; empty for none.

    Attributes
    ----------
    near
        Where the folder is looked for.
    """

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.near = Path.home()
        self.text = QLineEdit()
        self.text.setPlaceholderText("The sections' own")
        self.text.setClearButtonEnabled(True)
        self.text.setToolTip(
            "A folder of masks, another stain or larger scans, named like the sections, "
            "to export in this order and alignment"
        )
        self.text.textChanged.connect(self.changed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.text, 1)
        layout.addWidget(button("…", "Choose a folder of other images", self._browse))

    @property
    def folder(self) -> Path | None:
        """The folder that was chosen, if any."""
        name = self.text.text().strip()
        return self.near / Path(name).expanduser() if name else None

    def _browse(self) -> None:
        if folder := dialogs.choose_folder(self, "Other images of the same sections", self.near):
            self.text.setText(str(folder))
