"""Save an order table or a project file under a name that may hold earlier work."""

import os
from pathlib import Path

from slide_sequencer.model import InputError, Result
from slide_sequencer.saving.atomic import atomic
from slide_sequencer.saving.keeping import keeping
from slide_sequencer.saving.paths import PROJECT_SUFFIX, is_project, protect_sources
from slide_sequencer.saving.project_file import write_project
from slide_sequencer.saving.table import check_table_path, write_table


def save(result: Result, path: Path) -> Path | None:
    """Write a table or project file where `check_save` allows; return any copy that was kept."""
    with keeping() as keep_other, atomic(path) as temporary:
        (write_project if is_project(path) else write_table)(result, temporary)
        return keep_other(path, temporary)


def check_save(result: Result, path: Path) -> None:
    """Raise the `InputError` with which `save` would refuse a path, before any long work."""
    protect_sources(result.series, path)
    if not path.name.lower().endswith((".csv", PROJECT_SUFFIX)):
        raise InputError(f"The name {path.name} must end in .csv or {PROJECT_SUFFIX}.")
    folder = next(filter(os.path.exists, path.absolute().parents), path)
    if not os.access(folder, os.W_OK):
        raise InputError(f"{path} cannot be written: {folder} is read-only.")
    if not is_project(path):
        check_table_path(result, path)
