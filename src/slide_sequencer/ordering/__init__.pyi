from .assessing import assess, up_to_date
from .changes import Repair
from .placing import place
from .repairing import proposals, repairs
from .solving import check, solve

__all__ = ["Repair", "assess", "check", "place", "proposals", "repairs", "solve", "up_to_date"]
