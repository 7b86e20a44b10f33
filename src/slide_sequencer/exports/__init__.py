"""The stack, written for other programs: one format a file."""

from slide_sequencer.exports.exporting import Export, export
from slide_sequencer.exports.formats import FORMATS

__all__ = ["FORMATS", "Export", "export"]
