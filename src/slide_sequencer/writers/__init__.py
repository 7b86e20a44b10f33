"""The order table, the project file and the export formats."""

from slide_sequencer.writers.atomic import atomic
from slide_sequencer.writers.exporting import Export, export
from slide_sequencer.writers.formats import FORMATS
from slide_sequencer.writers.paths import PROJECT_SUFFIX, is_project, is_table
from slide_sequencer.writers.project_file import read_project, write_project
from slide_sequencer.writers.relocating import ImagesNotFound
from slide_sequencer.writers.saving import check_save, save
from slide_sequencer.writers.table import write_table
from slide_sequencer.writers.table_reading import read_table

__all__ = [
    "FORMATS",
    "PROJECT_SUFFIX",
    "Export",
    "ImagesNotFound",
    "atomic",
    "check_save",
    "export",
    "is_project",
    "is_table",
    "read_project",
    "read_table",
    "save",
    "write_project",
    "write_table",
]
