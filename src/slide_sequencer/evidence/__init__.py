"""Measures of sections and pairs, cached by content and run on an executor."""

from slide_sequencer.evidence.pairs import Evidence

__all__ = ["Evidence"]
