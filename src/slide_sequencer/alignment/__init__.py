"""Faces and poses from an order."""

from slide_sequencer.alignment.poses import align

__all__ = ["align"]
