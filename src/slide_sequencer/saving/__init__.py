"""The order table and the project file, in both directions."""

from slide_sequencer.saving.atomic import atomic
from slide_sequencer.saving.bounds import check_sizes
from slide_sequencer.saving.paths import PROJECT_SUFFIX, is_project, is_table
from slide_sequencer.saving.project_file import ImagesNotFound, read_project, write_project
from slide_sequencer.saving.replacing import check_save, save
from slide_sequencer.saving.table import read_table, write_table

__all__ = [
    "PROJECT_SUFFIX",
    "ImagesNotFound",
    "atomic",
    "check_save",
    "check_sizes",
    "is_project",
    "is_table",
    "read_project",
    "read_table",
    "save",
    "write_project",
    "write_table",
]
