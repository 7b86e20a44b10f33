"""The order table on its own."""

from pathlib import Path

from slide_sequencer.model import Work
from slide_sequencer.stack import Stack
from slide_sequencer.writers.formats import Writer
from slide_sequencer.writers.table import write_table

#: A usual row of the table.
ROW_BYTES = 160


def write(stack: Stack, path: Path, name: str, work: Work) -> None:
    """Write the table."""
    write_table(stack.result, path)


WRITER = Writer(write, lambda stack: ROW_BYTES * (1 + len(stack.result.series)))
