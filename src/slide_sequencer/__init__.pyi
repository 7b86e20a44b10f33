from .api import export, map, open, order, save, score
from .model import Cancelled, InputError, Result, edits
from .stack import Stack
from .stack.surfaces import label_surfaces, tissue_surface
from .study import export_each, order_each

__all__ = [
    "Cancelled",
    "InputError",
    "Result",
    "Stack",
    "edits",
    "export",
    "export_each",
    "label_surfaces",
    "map",
    "open",
    "order",
    "order_each",
    "save",
    "score",
    "tissue_surface",
]
__version__: str
