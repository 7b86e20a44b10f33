"""The choice of other images of the same sections."""

from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from slide_sequencer.mapping.applying import Counterparts
from slide_sequencer.model import Result
from slide_sequencer.stack import Stack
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
        # Not at each letter: the start of a path can be a whole drive to search.
        self.text.editingFinished.connect(self.changed)
        self.text.textChanged.connect(lambda text: text or self.changed.emit())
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
            self.changed.emit()


def with_others(result: Result, folder: Path | None, options: dict[str, Any]) -> dict[str, Any]:
    """Add a folder to the keywords of `Export`. A region that was drawn grows with its images."""
    if folder and (crop := options.get("crop")):
        stacks = Stack(Counterparts(result, folder).applied(result)), Stack(result)
        new, old = (np.array(stack.shape[2:0:-1]) for stack in stacks)
        start, end = np.rint(np.array([crop[:2], np.add(crop[:2], crop[2:])]) * new / old)
        options = options | {"crop": tuple(map(int, (*start, *(end - start))))}
    return options | {"apply": folder}
