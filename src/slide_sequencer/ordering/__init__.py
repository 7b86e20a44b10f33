"""From evidence to an order: constraints, solving, doubt, alignment and scoring.

The names in ``__init__.pyi`` load when they are first used, so that aligning loads no solver.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
