"""One open series: its history, selection and signals, and how its work is kept."""

from slide_sequencer.project.project import Project

__all__ = ["Project"]
