"""Account for the sections of a result, at the scale that tells its neighbours apart."""

import threading
import weakref
from collections import Counter, OrderedDict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np

from slide_sequencer.matching.account import Account
from slide_sequencer.matching.evidence import Evidence
from slide_sequencer.matching.exploring import first_comparisons
from slide_sequencer.matching.framing import frame_series
from slide_sequencer.matching.magnification import rescaled
from slide_sequencer.matching.stains import find_stains
from slide_sequencer.matching.views import closer, piecewise
from slide_sequencer.model import Constraints, InputError, Result, SectionId, Work
from slide_sequencer.readers.limits import MAX_ORDERED

#: This many selections of sections stay in memory, with their canvases.
KEPT = 2


@dataclass
class Matching:
    """The readable placed sections of a result.

    Attributes
    ----------
    evidence
        The whole sections. Its indices hold for the accounts too.
    unreadable
        The cause for each placed section that is not in `evidence`.
    """

    evidence: Evidence
    unreadable: dict[SectionId, str]
    given_stains: Mapping[SectionId, str]
    _accounts: dict[Constraints, Account] = field(default_factory=dict)
    _stains: list[str] = field(default_factory=list)

    def found_stains(self, work: Work) -> list[str]:
        """Return the name of each section's stain, as the images show it."""
        if not self._stains:
            evidence = self.evidence
            dark, grain = (
                np.array([f.dark for f in evidence.frames]),
                evidence.traits(work)["grain"],
            )
            self._stains = find_stains(evidence.surveys["colour"], dark, grain)
        return self._stains

    def account(self, constraints: Constraints, work: Work) -> Account:
        """Return the account under some constraints. It needs at least two sections."""
        if account := self._accounts.get(constraints):
            return account
        free = self._accounts.get(Constraints()) or self._clearest(work)
        account, exploration = free, free.exploration
        if constraints != Constraints():
            if not constraints.kept_by(free.order.tolist()):
                exploration = exploration.settled(constraints, work)
            account = Account(exploration, constraints)
        self._accounts = {Constraints(): free, constraints: account}
        return account

    def _clearest(self, work: Work) -> Account:
        # Slides whose tissue lies under the same pen mark resemble each other as one stain does.
        names = [
            (self.given_stains.get(frame.view.section.id, found), bool(frame.survey["marked"]))
            for frame, found in zip(self.evidence.frames, self.found_stains(work), strict=True)
        ]
        numbers = {name: k for k, (name, _) in enumerate(Counter(names).most_common())}
        stains = np.array([numbers[name] for name in names])

        def account_for(evidence: Evidence) -> Account:
            found = first_comparisons(evidence, stains, work).settled(Constraints(), work)
            # Loose pieces have no one pose.
            if not evidence.apart and (better := found.revisited(work)) is not found:
                found = better.settled(Constraints(), work)
            return Account(found, Constraints())

        best = account_for(self.evidence)
        if evidence := rescaled(best, work):
            best = account_for(evidence)
        if evidence := piecewise(best, work):
            return account_for(evidence)
        while evidence := closer(best, work):
            best = account_for(evidence)
        return best


_recent: OrderedDict[Hashable, Matching] = OrderedDict()
_lock = threading.Lock()


def matching_of(result: Result, work: Work) -> Matching:
    """Return the matching of a result's placed sections, in whatever order they lie.

    Raises
    ------
    InputError
        If there are too many.
    """
    series, arrangement, settings = result.series, result.arrangement, result.settings
    if len(arrangement.placed) > MAX_ORDERED:
        raise InputError(
            f"{series.name} has {len(arrangement.placed):,} sections. At most {MAX_ORDERED:,} "
            "can be ordered or aligned at once."
        )
    key = (
        frozenset(
            (s.id, s.content, s.pixel_size, series.scale(s), s.problem) for s in series.sections
        ),
        frozenset(arrangement.placed),
        frozenset(arrangement.masks.items()),
        frozenset(arrangement.stains.items()),
        settings.channel,
        settings.mask.polarity,
    )
    with _lock:
        matching = _recent.get(key)
    if matching is None or any(not series.by_id[s].problem for s in matching.unreadable):
        frames, causes = frame_series(result, work)
        evidence = Evidence([frames[s] for s in arrangement.placed if s in frames])
        unreadable = {s: causes[s] for s in arrangement.placed if s in causes}
        matching = Matching(evidence, unreadable, arrangement.stains)
        weakref.finalize(series, _recent.pop, key, None)  # so that its files close with it
    with _lock:
        _recent.pop(key, None)
        _recent[key] = matching
        while len(_recent) > KEPT:
            _recent.popitem(last=False)
    return matching
