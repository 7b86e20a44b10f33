"""An export from outside the Export dock, which asks only for the file."""

from pathlib import Path
from typing import Any

from slide_sequencer.exports import Export
from slide_sequencer.model import Series
from slide_sequencer.saving.paths import root_of
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.base import ProjectWidget


def beside(series: Series) -> Path:
    """Return where outputs are suggested: beside the images' folder, which keeps only sections."""
    root = root_of(series)
    return root.parent if root and series.folders else root or Path.home()


def export_as(dock: ProjectWidget, what: str, name: str, kinds: str, **options: Any) -> None:
    """Ask for a file, suggesting `name`, and export the dock's series there with `options`."""
    assert dock.project is not None
    result = dock.project.result
    start = beside(result.series) / name
    if path := dialogs.choose_new_file(dock, f"Save the {what}", start, kinds):
        dock.job.start(
            f"Saving the {what}",
            # The file dialog has asked before an existing file is chosen.
            lambda work: Export(result, path, **options).write(overwrite=True, work=work),
            lambda _: dialogs.notify(f"Saved {path.name}."),
        )
