"""The order table on its own."""

from pathlib import Path

from slide_sequencer.exports.formats import Writer
from slide_sequencer.model import Work
from slide_sequencer.saving.table import write_table
from slide_sequencer.stack import Stack

#: A usual row of the table.
ROW_BYTES = 160


def write(stack: Stack, path: Path, name: str, work: Work) -> None:
    """Write the table."""
    write_table(stack.result, path)


WRITER = Writer(write, lambda stack: ROW_BYTES * (1 + len(stack.result.series)))
