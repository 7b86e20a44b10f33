from .api import export, open, order, save, score
from .model import Cancelled, InputError, Result
from .stack import Stack

__all__ = ["Cancelled", "InputError", "Result", "Stack", "export", "open", "order", "save", "score"]
__version__: str
