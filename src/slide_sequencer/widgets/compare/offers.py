"""The list of repairs for the join in view, or of the changes that a check proposes."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from slide_sequencer.model import InputError, Result, SectionId, Work
from slide_sequencer.ordering import Repair, proposals, repairs
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.joins import ShownJoin, percent
from slide_sequencer.widgets.worker import Latest

#: Milliseconds that a join must stay in view before repairs are sought, so that browsing is free.
DELAY = 120
AS_IT_IS, UNLIKELY = "As it is", "Wrong? Show unlikely repairs…"


@dataclass
class Check:
    """An order that was proposed, and what the user has made of it.

    Attributes
    ----------
    orders
        The user's own, and those that accepted changes gave. Any other is an edit by hand, which
        ends the check.
    rejected
        The `Repair.sections` of each change that the user rejected.
    """

    checked: Result
    orders: set[tuple[SectionId, ...]]
    rejected: set[frozenset[SectionId]] = field(default_factory=set)

    def changes(self, result: Result, work: Work) -> list[Repair]:
        """Return those that are still open."""
        return [r for r in proposals(result, self.checked, work=work) if self._is_open(r)]

    def all_accepted(self, result: Result, work: Work) -> Result:
        """Return the result with every open change made."""
        while repair := next(filter(self._is_open, proposals(result, self.checked, work=work)), 0):
            result = result.edited(repair.arrangement)
        return result

    def _is_open(self, repair: Repair) -> bool:
        return repair.sections not in self.rejected


class Offers(QTreeWidget):
    """A row for each repair, with the probability of its join. They are found in the background.

    Attributes
    ----------
    found
        Emitted when `repairs` have come.
    chosen
        Emitted when the user chooses a row.
    repairs
        None while they are being sought.
    """

    found = Signal()
    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.repairs: list[Repair] | None = None
        self._rows: list[Repair | str] = []
        self._join: ShownJoin | None = None
        self._find: Callable[..., list[Repair]] | None = None
        self._search = Latest(self)
        self._delay = QTimer(self)
        self._delay.setSingleShot(True)
        self._delay.timeout.connect(self._seek)
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.itemClicked.connect(lambda item: self.choose(self.indexOfTopLevelItem(item)))

    @property
    def row(self) -> int:
        """The chosen row, or -1."""
        return self.indexOfTopLevelItem(self.currentItem())

    @property
    def repair(self) -> Repair | None:
        """That of the chosen row."""
        chosen = self._rows[self.row] if self.row >= 0 else None
        return chosen if isinstance(chosen, Repair) else None

    def seek_repairs(self, result: Result, join: ShownJoin, *, only_hints: bool) -> None:
        """Offer the repairs of a join, or only the answers to its hint."""
        find = _answers if only_hints else repairs
        self._ask(join, partial(find, result, join.left), DELAY)

    def seek_changes(self, result: Result, check: Check) -> None:
        """Offer the open changes of a check."""
        self._ask(None, partial(check.changes, result), 0)

    def withdraw(self) -> None:
        """Offer nothing."""
        self._search.cancel()
        self._delay.stop()
        self.repairs, self._join = None, None
        self._list([])

    def choose(self, row: int) -> None:
        """Choose a row, as a click does."""
        if self._rows[row] == UNLIKELY:
            self._seek(unlikely=True)
        self.setCurrentItem(self.topLevelItem(row))
        self.chosen.emit()

    def step(self, by: int) -> None:
        """Choose the row before or after, starting over at the end."""
        if self._rows:
            self.choose((self.row + by) % len(self._rows))

    def choose_none(self) -> None:
        """Go back to the order as it is."""
        self.setCurrentItem(self.topLevelItem(0) if self._join else None)

    def _ask(self, join: ShownJoin | None, find: Callable[..., list[Repair]], delay: int) -> None:
        self.withdraw()
        self._join, self._find = join, find
        self._list([])
        self._delay.start(delay)

    def _seek(self, **options: bool) -> None:
        find = self._find
        assert find is not None
        more = [UNLIKELY] * (self._join is not None and not options)
        self._search.start(
            lambda work: find(work=work, **options), partial(self._take, more), _unless_unreadable
        )

    def _take(self, more: list[str], found: list[Repair]) -> None:
        seen, self.repairs = self.repairs, found
        self._list([*found, *more])
        if seen is not None and (new := [each for each in found if each not in seen]):
            self.choose(self._rows.index(new[0]))
        self.found.emit()

    def _list(self, rows: Collection[Repair | str]) -> None:
        self._rows = [AS_IT_IS, *rows] if self._join else list(rows)
        self.clear()
        for row in self._rows:
            if isinstance(row, Repair):
                text, confidence = row.text, row.score.confidence if row.score else None
            else:
                text, confidence = row, self._join.confidence if row == AS_IT_IS else None
            item = QTreeWidgetItem(self, [text, "" if confidence is None else percent(confidence)])
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            item.setToolTip(1, "How likely the join is right")
        self.choose_none()


def _answers(result: Result, index: int, *, work: Work, unlikely: bool = False) -> list[Repair]:
    """Return the answers to a join's hint, and with `unlikely` all other repairs too."""
    found = repairs(result, index, unlikely=unlikely, work=work)
    return [repair for repair in found if unlikely or repair.join is None]


def _unless_unreadable(error: Exception) -> None:
    """Stay silent about a file that cannot be read: the viewer and the scoring say so."""
    if not isinstance(error, InputError):
        dialogs.report(error)
