"""The lazy volume that the viewer and the exports both read."""

from slide_sequencer.stack.volume import COARSEST_SIDE, Stack

__all__ = ["COARSEST_SIDE", "Stack"]
