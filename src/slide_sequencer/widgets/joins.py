"""The joins of a result by position, as the review docks show them and step through them."""

from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import NamedTuple

from slide_sequencer.model import Join, JoinScore, Result
from slide_sequencer.widgets.marks import CONFIRMED, DOUBTFUL, DUPLICATE, GAP, Mark


class ShownJoin(NamedTuple):
    """A join with the indices of its two sections in the order; gaps may lie between them.

    Attributes
    ----------
    confidence
        The probability that it is right; None until the join has been scored.
    marks
        Its signs, the most pressing first.
    fit_error
        As `Result.fit_error` gives it, while the stack is aligned.
    """

    join: Join
    left: int
    right: int
    confidence: float | None
    marks: tuple[Mark, ...]
    fit_error: float | None = None

    @property
    def is_confirmed(self) -> bool:
        """Whether the user has confirmed it."""
        return CONFIRMED in self.marks

    def scored(self, score: JoinScore) -> "ShownJoin":
        """Return the join as it is shown with a score, while it is not confirmed."""
        marks = _marks(score, touching=self.right == self.left + 1)
        return self._replace(confidence=score.confidence, marks=marks)

    @property
    def verdict(self) -> str:
        """The state of the join in a few words."""
        words = ["worth a look" if mark == DOUBTFUL else mark.meaning for mark in self.marks]
        if self.confidence is not None and not self.is_confirmed:
            words.insert(0, f"{percent(self.confidence)} likely right")
        return ", ".join(words).capitalize() or "Not scored yet"


class Joins:
    """Every join of a result, in order.

    Attributes
    ----------
    after
        The joins by the index of their left section.
    doubts
        The left index of each join that is doubtful or has a hint, and is not confirmed.
    """

    def __init__(self, result: Result) -> None:
        arrangement = result.arrangement
        indices = [index for index, entry in enumerate(arrangement.order) if entry is not None]
        self.after = {
            left: _shown(result, join, left, right)
            for join, (left, right) in zip(arrangement.joins, pairwise(indices), strict=True)
        }
        self.doubts = [
            left for left, join in self.after.items() if join.marks not in ((), (CONFIRMED,))
        ]
        self._result = result
        self._lefts = indices[:-1]
        self._length = len(arrangement.order)

    def at(self, index: int) -> ShownJoin | None:
        """Return the join that follows an entry, or the nearest one at the ends of the order."""
        if not self._lefts:
            return None
        return self.after[self._lefts[max(bisect_right(self._lefts, index) - 1, 0)]]

    def next_doubt(self, index: int) -> int:
        """Return the first of `doubts` after an index, starting over at the end."""
        return self.doubts[bisect_right(self.doubts, index) % len(self.doubts)]

    def previous_doubt(self, index: int) -> int:
        """Return the last of `doubts` before an index, starting over at the end."""
        return self.doubts[bisect_left(self.doubts, index) - 1]

    @property
    def worst_fits(self) -> list[ShownJoin]:
        """The joins that have a fit error, the largest first."""
        known = (join for join in self.after.values() if join.fit_error is not None)
        return sorted(known, key=lambda join: -(join.fit_error or 0))

    def block(self, index: int) -> range:
        """Return the entries around an index that no doubtful join separates."""
        breaks = [self.after[left] for left in self.doubts if DOUBTFUL in self.after[left].marks]
        start = max((join.right for join in breaks if join.right <= index), default=0)
        end = min((join.left for join in breaks if join.left >= index), default=self._length - 1)
        return range(start, end + 1)

    def count(self, mark: Mark) -> int:
        """Return how many joins have a sign."""
        return sum(mark in self.after[left].marks for left in self.doubts)

    @property
    def summary(self) -> str:
        """How much is left to look at."""
        doubtful = self.count(DOUBTFUL)
        counts = {"doubt": doubtful, "hint": len(self.doubts) - doubtful}
        if self.doubts:
            return ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        unknown = any(join.confidence is None and not join.marks for join in self.after.values())
        return "Not scored yet" if unknown else "No doubts"

    @property
    def is_finished(self) -> bool:
        """Whether no join is marked, by scores that are up to date."""
        return not self.doubts and self._result.is_assessed

    @property
    def conclusion(self) -> str:
        """What it does and does not mean that the review `is_finished`."""
        doubts = [1 - (j.confidence or 0) for j in self.after.values() if not j.is_confirmed]
        wrong = f"about {sum(doubts):.0f} are" if sum(doubts) >= 1.5 else "one may be"
        rest = (
            f"No marked join is left. That is no proof: of {counted(len(doubts), 'join')} that you "
            f"have not confirmed, each is probably right, but {wrong} wrong unseen."
            if doubts
            else "You have confirmed every join."
        )
        return f"The review is finished. {rest} The images cannot tell which end was cut first."


def percent(probability: float) -> str:
    """Return a probability as text, never rounded to a certainty."""
    return f"{min(max(probability, 0.01), 0.99):.0%}"


def length(result: Result, value: float) -> str:
    """Return a length in micrometres as text, or one in stack pixels if their size is unknown."""
    return f"{value:.{1 if value < 100 else 0}f} {'µm' if result.pixel_size else 'px'}"


def counted(count: int, noun: str) -> str:
    """Return "1 section" or "3 sections"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _shown(result: Result, join: Join, left: int, right: int) -> ShownJoin:
    score = result.scores.get(join)
    marks: tuple[Mark, ...] = (CONFIRMED,) if join in result.arrangement.confirmed else ()
    if score and not marks:
        marks = _marks(score, touching=right == left + 1)
    error = result.fit_error(join) if result.settings.aligned else None
    return ShownJoin(join, left, right, score.confidence if score else None, marks, error)


def _marks(score: JoinScore, *, touching: bool) -> tuple[Mark, ...]:
    # A gap that was inserted has answered its hint.
    hint = {"duplicate": (DUPLICATE,), "gap": (GAP,) * touching}.get(score.hint, ())
    return (DOUBTFUL,) * score.doubtful + hint
