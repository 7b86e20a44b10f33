"""The table of solvers. Listing their names imports none of them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from slide_sequencer.model import InputError

if TYPE_CHECKING:
    from slide_sequencer.solvers.base import Solver

_TABLE = {
    "match": "match:SOLVER",
    "som": "published.som:SOLVER",
    "hog-olp": "published.hog_olp:SOLVER",
    "tsp": "published.baselines:TSP",
    "olo": "published.baselines:OLO",
    "gw": "published.baselines:GW",
    "hc": "published.baselines:HC",
}

SOLVERS = tuple(_TABLE)
DEFAULT_SOLVER = "match"


def get_solver(name: str) -> "Solver":
    """Return the solver of this name.

    Raises
    ------
    InputError
        If there is none.
    """
    if name not in _TABLE:
        raise InputError(f"There is no solver '{name}'. Choose from: {', '.join(SOLVERS)}.")
    return resolve_name(f"{__name__}.{_TABLE[name]}")
