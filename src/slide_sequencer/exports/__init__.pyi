from .exporting import Export
from .formats import FORMATS

__all__ = ["FORMATS", "Export"]
