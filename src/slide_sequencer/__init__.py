"""Recover the order of serial sections from their images.

The three calls are `open`, `order` and `export`. Names load when they are first used, so that
importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slide_sequencer.api import export, open, order, save, score
    from slide_sequencer.model import Cancelled, InputError, Result
    from slide_sequencer.stack import Stack

__version__ = "0.1.0"
__all__ = ["Cancelled", "InputError", "Result", "Stack", "export", "open", "order", "save", "score"]

_MODULES = {"Cancelled": "model", "InputError": "model", "Result": "model", "Stack": "stack"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
