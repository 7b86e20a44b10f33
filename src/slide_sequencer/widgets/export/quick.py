"""An export from outside the Export dock, which asks only for the file."""

from pathlib import Path
from typing import Any

from slide_sequencer.exports import Export
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.base import ProjectWidget


def export_as(dock: ProjectWidget, what: str, name: str, kinds: str, **options: Any) -> None:
    """Ask for a file, suggesting `name`, and export the dock's series there with `options`."""
    path = dialogs.choose_new_file(dock, f"Save the {what}", Path(name), kinds)
    if path is not None and dock.project is not None:
        result = dock.project.result
        dock.job.start(
            f"Saving the {what}",
            # The file dialog has asked before an existing file is chosen.
            lambda work: Export(result, path, **options).write(overwrite=True, work=work),
            lambda _: dialogs.notify(f"Saved {path.name}."),
        )
