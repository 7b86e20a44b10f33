"""The Strip dock: thumbnails in order, the confidence trace, the side view and the tray."""

from slide_sequencer.widgets.strip.dock import StripWidget

__all__ = ["StripWidget"]
