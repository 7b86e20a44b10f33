"""The Solver dock."""

from slide_sequencer.widgets.solver.dock import SolverWidget

__all__ = ["SolverWidget"]
