"""The state of one open series."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from psygnal import Signal

from slide_sequencer.model import (
    Arrangement,
    Drawing,
    Fit,
    InputError,
    Result,
    SectionId,
)


class _Step(NamedTuple):
    label: str
    result: Result


class Project:
    """A result with its undo history, the position in view and the selection.

    Settings and drawings are outside the history: undo leaves them as they are. Use it from one
    thread.

    Attributes
    ----------
    path
        The project file that was last opened or saved.
    changed
        Emitted once for each new `result`, with the previous one, unless only its drawings are new.
    drawn, drawings_added
        Emitted for new drawings; the second if they did not come from the viewer's layers.
    current_changed, selection_changed
        Emitted after `changed` when an edit moves them.
    """

    changed = Signal(Result)
    saved = Signal()
    drawn = Signal()
    drawings_added = Signal()
    current_changed = Signal(int)
    selection_changed = Signal(tuple)

    def __init__(self, result: Result, *, path: Path | None = None) -> None:
        self.path = path
        self._result = result
        self._saved: Result | None = result
        self._undo: list[_Step] = []
        self._redo: list[_Step] = []
        self._current = 0
        self._selection: tuple[int, ...] = ()

    def __deepcopy__(self, memo: object) -> "Project":
        return self  # napari copies the metadata of layers, where a project is found.

    @property
    def modified(self) -> bool:
        """Whether there is work that was neither opened nor saved; the view is not work."""
        return self._saved is None or _work(self._result) != _work(self._saved)

    def mark_saved(self, result: Result, path: Path) -> None:
        """Note that `result` is now in a project file."""
        self._saved, self.path = result, path
        self.saved.emit()

    def mark_unsaved(self) -> None:
        """Note that no state of the project is known to be in a file of the user's."""
        self._saved = None

    @property
    def result(self) -> Result:
        """All that is shown, saved and exported."""
        return self._result

    @property
    def arrangement(self) -> Arrangement:
        """The arrangement of `result`."""
        return self._result.arrangement

    @property
    def current(self) -> int:
        """The index in the order that is in view. It follows its section through edits."""
        return self._current

    @current.setter
    def current(self, index: int) -> None:
        index = self._clamp(index)
        if index != self._current:
            self._current = index
            self.current_changed.emit(index)

    @property
    def selection(self) -> tuple[int, ...]:
        """The selected indices in the order, ascending. They follow their sections too."""
        return self._selection

    @selection.setter
    def selection(self, indices: Iterable[int]) -> None:
        selection = self._valid(indices)
        if selection != self._selection:
            self._selection = selection
            self.selection_changed.emit(selection)

    def go_to(self, index: int) -> None:
        """Show one entry of the order and select it alone."""
        self.current = index
        self.selection = [self.current]

    def go_to_section(self, section: SectionId) -> None:
        """Do as `go_to` with a section, if it is in the stack."""
        if section in self.arrangement.placed:
            self.go_to(self.arrangement.order.index(section))

    @property
    def undo_label(self) -> str | None:
        """The name of the edit that `undo` would take back."""
        return self._undo[-1].label if self._undo else None

    @property
    def redo_label(self) -> str | None:
        """The name of the edit that `redo` would make again."""
        return self._redo[-1].label if self._redo else None

    def commit(
        self, label: str, new: Arrangement | Result, *, select: Iterable[int] | None = None
    ) -> None:
        """Make one named undo step, unless nothing changes.

        Parameters
        ----------
        select
            The indices to select afterwards, for edits that move gaps, which have no identity.

        Raises
        ------
        InputError
            If the edit puts an unreadable section into the stack.
        """
        result = new if isinstance(new, Result) else self._result.edited(new)
        result = replace(result, drawings=self._result.drawings)
        if result == self._result:
            return
        for section in result.sections:
            if section.problem:
                raise InputError(f"{section.name} cannot go into the stack: {section.problem}")
        self._undo.append(_Step(label, self._result))
        self._redo.clear()
        self._show(result, select)

    def commit_from(self, start: Result, label: str, outcome: Result) -> bool:
        """Commit what long work made of `start`; return False if there were edits since."""
        if not self._still(start):
            return False
        unchanged = outcome.settings == start.settings
        self.commit(label, self._with_settings(outcome) if unchanged else outcome)
        return True

    def take_scores(self, start: Result, assessed: Result) -> None:
        """Take the scores and poses found for `start`, if it still holds; no undo step."""
        if self._still(start):
            names = "scores", "poses", "unsure_faces", "stains"
            found = {name: getattr(assessed, name) for name in names}
            self._show(replace(self._result, **found, assessed_for=start.inputs))

    def take_fit(self, fit: Fit) -> None:
        """Take warps and fit errors, if they were found for the result as it is; no undo step."""
        if (fitted := replace(self._result, fit=fit)).is_fitted:
            self._show(fitted)

    def update_settings(self, **changes: Any) -> None:
        """Change fields of `Settings`; no undo step."""
        self._show(replace(self._result, settings=replace(self._result.settings, **changes)))

    def take_drawings(self, drawings: tuple[Drawing, ...]) -> None:
        """Take what the viewer's layers now hold; no undo step."""
        if drawings != self._result.drawings:
            self._result = replace(self._result, drawings=drawings)
            self.drawn.emit()

    def add_drawings(self, drawings: tuple[Drawing, ...]) -> None:
        """Add restored drawings. Each replaces one of its name, unless that has unsaved changes."""
        names, present = {drawing.name for drawing in drawings}, self._result.drawings
        safe = (*drawings, *(self._saved.drawings if self._saved else ()))
        others = (each for each in present if each.name not in names or each not in safe)
        self.take_drawings((*others, *drawings))
        self.drawings_added.emit()

    def undo(self) -> None:
        """Take back the last edit, if there is one."""
        self._travel(self._undo, self._redo)

    def redo(self) -> None:
        """Make the last undone edit again, if there is one."""
        self._travel(self._redo, self._undo)

    def _travel(self, source: list[_Step], target: list[_Step]) -> None:
        if source:
            label, result = source.pop()
            target.append(_Step(label, self._result))
            self._show(self._with_settings(result), always=True)

    def _still(self, start: Result) -> bool:
        return start.series is self._result.series and start.arrangement == self.arrangement

    def _with_settings(self, result: Result) -> Result:
        settings = self._result.settings
        if result.series is not self._result.series:  # whose channels may be others
            settings = replace(settings, channel=result.settings.channel)
        return replace(result, settings=settings, drawings=self._result.drawings)

    def _show(
        self, result: Result, select: Iterable[int] | None = None, *, always: bool = False
    ) -> None:
        previous, current, selection = self._result, self._current, self._selection
        if result == previous and not always:
            return
        self._result = result
        old, new = previous.arrangement.order, result.arrangement.order
        index_of = {section: index for index, section in enumerate(new) if section is not None}
        if select is None:
            select = (
                selection if old == new else (index_of.get(old[i] or "", -1) for i in selection)
            )
        self._selection = self._valid(select)
        self._current = self._clamp(index_of.get(old[current] or "", current))
        moved, reselected = self._current != current, self._selection != selection
        self.changed.emit(previous)
        if moved:
            self.current_changed.emit(self._current)
        if reselected:
            self.selection_changed.emit(self._selection)

    def _clamp(self, index: int) -> int:
        return max(0, min(int(index), len(self.arrangement.order) - 1))

    def _valid(self, indices: Iterable[int]) -> tuple[int, ...]:
        return tuple(sorted({int(i) for i in indices if 0 <= i < len(self.arrangement.order)}))


def _work(result: Result) -> tuple[object, ...]:
    settings = replace(result.settings, aligned=False, elastic=False)
    return result.series.sections, result.arrangement, settings, result.drawings
