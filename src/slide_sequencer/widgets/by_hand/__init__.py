"""Aligning one section by hand, in place of napari's canvas."""

from slide_sequencer.widgets.by_hand.panel import HandPanel

__all__ = ["HandPanel"]
