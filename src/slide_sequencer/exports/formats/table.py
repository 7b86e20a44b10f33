"""The order table on its own."""

from pathlib import Path

from slide_sequencer.exports.formats import Output, Writer
from slide_sequencer.model import Work
from slide_sequencer.saving.table import write_table
from slide_sequencer.stack import Stack

#: A usual row of the table.
ROW_BYTES = 160


def write(stack: Stack, output: Output, work: Work) -> None:
    """Write the table."""
    write_table(stack.result, output.path)


# `check_table_path` refuses whatever is no order table.
WRITER = Writer(
    write, lambda stack: ROW_BYTES * (1 + len(stack.result.series)), may_replace=Path.is_file
)
