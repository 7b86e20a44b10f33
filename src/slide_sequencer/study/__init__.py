"""A study: several series, each in its own folder, ordered and exported in one go."""

from slide_sequencer.study.members import Member, holds_tables
from slide_sequencer.study.running import export_each, order_each
from slide_sequencer.study.summary import Outcome

__all__ = ["Member", "Outcome", "export_each", "holds_tables", "order_each"]
