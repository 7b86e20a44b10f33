"""Faces, poses and warps from an order."""

from slide_sequencer.alignment.poses import align

__all__ = ["align"]
