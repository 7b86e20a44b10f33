"""The Study dock: the series of a study, one open at a time."""

from slide_sequencer.widgets.study.dock import StudyWidget, open_study

__all__ = ["StudyWidget", "open_study"]
