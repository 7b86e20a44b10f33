"""The order table and the project file, in both directions."""

from slide_sequencer.saving.atomic import atomic
from slide_sequencer.saving.paths import PROJECT_SUFFIX, is_project, is_table
from slide_sequencer.saving.project_file import read_project, write_project
from slide_sequencer.saving.relocating import ImagesNotFound
from slide_sequencer.saving.saving import check_save, save
from slide_sequencer.saving.table import write_table
from slide_sequencer.saving.table_reading import read_table

__all__ = [
    "PROJECT_SUFFIX",
    "ImagesNotFound",
    "atomic",
    "check_save",
    "is_project",
    "is_table",
    "read_project",
    "read_table",
    "save",
    "write_project",
    "write_table",
]
