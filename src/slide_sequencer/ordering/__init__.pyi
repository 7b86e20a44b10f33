from .assessing import assess, up_to_date
from .placing import Place, best_places, place
from .solving import solve

__all__ = ["Place", "assess", "best_places", "place", "solve", "up_to_date"]
