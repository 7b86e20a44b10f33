from .api import export, map, open, order, save, score
from .model import Cancelled, InputError, Result, edits
from .stack import Stack

__all__ = [
    "Cancelled",
    "InputError",
    "Result",
    "Stack",
    "edits",
    "export",
    "map",
    "open",
    "order",
    "save",
    "score",
]
__version__: str
