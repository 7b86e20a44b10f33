"""Recover the order of serial sections from their images.

The three calls are `open`, `order` and `export`. The names in ``__init__.pyi`` load when they are
first used, so that importing the package costs nothing.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
