from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from slide_sequencer.model import Arrangement
from slide_sequencer.ordering.constraints import fit_constraints, rearranged
from slide_sequencer.solvers.base import Constraints


@given(st.permutations(range(8)), st.permutations(range(8)), st.lists(st.booleans(), min_size=9))
def test_any_order_is_fitted_to_the_constraints(users, solvers, chosen):
    joins = tuple(
        tuple(sorted(j)) for j, keep in zip(pairwise(users), chosen, strict=False) if keep
    )
    constraints = Constraints(
        joins, users[0] if chosen[7] else None, users[-1] if chosen[8] else None
    )
    fitted = fit_constraints(solvers, constraints)
    assert sorted(fitted) == list(range(8))
    assert constraints.kept_by(fitted)
    assert fit_constraints(users, constraints) == users


def test_gaps_stay_between_their_sections_or_follow_the_first():
    arrangement = Arrangement((None, "a", "b", None, None, "c", "d", None, "e", "f"))
    changed = rearranged(arrangement, ["c", "b", "d", "a", "e"], {"f": "blank"})
    assert changed.order == (None, "c", None, None, "b", "d", None, "a", "e")
    assert changed.aside == {"f": "blank"}
