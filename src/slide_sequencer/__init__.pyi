from .api import export, map, open, order, save, score
from .model import Cancelled, InputError, Result
from .stack import Stack

__all__ = [
    "Cancelled",
    "InputError",
    "Result",
    "Stack",
    "export",
    "map",
    "open",
    "order",
    "save",
    "score",
]
__version__: str
