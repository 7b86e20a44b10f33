from .api import export, map, open, order, save, score
from .model import Cancelled, InputError, Result, edits
from .stack import Stack
from .study import export_each, order_each

__all__ = [
    "Cancelled",
    "InputError",
    "Result",
    "Stack",
    "edits",
    "export",
    "export_each",
    "map",
    "open",
    "order",
    "order_each",
    "save",
    "score",
]
__version__: str
