from .api import export, map, open, order, save, score
from .model import Cancelled, InputError, MaskEdit, Result, edits
from .ordering import assess, place, proposals, repairs
from .project.sections import add_slides, regroup_channels
from .stack import Stack
from .stack.surfaces import label_surfaces, tissue_surface
from .study import export_each, order_each

__all__ = [
    "Cancelled",
    "InputError",
    "MaskEdit",
    "Result",
    "Stack",
    "add_slides",
    "assess",
    "edits",
    "export",
    "export_each",
    "label_surfaces",
    "map",
    "open",
    "order",
    "order_each",
    "place",
    "proposals",
    "regroup_channels",
    "repairs",
    "save",
    "score",
    "tissue_surface",
]
__version__: str
