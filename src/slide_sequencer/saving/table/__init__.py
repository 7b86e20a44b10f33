"""The order table: a row for each section, which people edit in a spreadsheet."""

from slide_sequencer.saving.table.reading import read_table
from slide_sequencer.saving.table.writing import check_table_path, table_text, write_table

__all__ = ["check_table_path", "read_table", "table_text", "write_table"]
