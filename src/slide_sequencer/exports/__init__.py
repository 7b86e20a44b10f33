"""The stack, written for other programs: one format a file.

The names in ``__init__.pyi`` load when they are first used, so that ordering loads no writer.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
