"""From evidence to an order: constraints, solving, doubt, alignment and scoring."""

from slide_sequencer.ordering.assessing import assess, up_to_date
from slide_sequencer.ordering.placing import Place, best_places, place
from slide_sequencer.ordering.solving import solve

__all__ = ["Place", "assess", "best_places", "place", "solve", "up_to_date"]
