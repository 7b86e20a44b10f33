"""The Compare dock."""

from slide_sequencer.widgets.compare.dock import CompareWidget

__all__ = ["CompareWidget"]
