"""The Segmentation dock."""

from slide_sequencer.widgets.segmentation.dock import SegmentationWidget

__all__ = ["SegmentationWidget"]
