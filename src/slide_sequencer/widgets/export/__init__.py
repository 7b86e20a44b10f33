"""The Export dock."""

from slide_sequencer.widgets.export.dock import ExportWidget

__all__ = ["ExportWidget"]
