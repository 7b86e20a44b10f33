from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from slide_sequencer.model import Constraints


@given(st.permutations(range(8)), st.permutations(range(8)), st.lists(st.booleans(), min_size=9))
def test_any_order_is_fitted_to_the_constraints(users, solvers, chosen):
    joins = tuple(
        tuple(sorted(j)) for j, keep in zip(pairwise(users), chosen, strict=False) if keep
    )
    constraints = Constraints(
        joins, users[0] if chosen[7] else None, users[-1] if chosen[8] else None
    )
    fitted = constraints.nearest(solvers)
    assert sorted(fitted) == list(range(8))
    assert constraints.kept_by(fitted)
    assert constraints.nearest(users) == users
